#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/file.hpp"

namespace cpc::query {

/// $CPC_SOCKET, or the usual place.
std::string default_socket();

/// A connection that carries NUL-terminated messages, and notices a peer that has fallen silent.
/// Every failure throws Error.
class Channel {
public:
    using Milliseconds = std::chrono::milliseconds;

    /// A negative `patience` has no limit.
    Channel(std::string path, Milliseconds patience);

    /// `pause` is how long the peer may rightly be silent before each reply to this message.
    void send(std::string message, Milliseconds pause);

    /// The next message, good until the next call. Null once `until` has passed or a signal handler has run.
    char* receive(std::chrono::steady_clock::time_point until);

    /// The descriptors that came last.
    std::vector<Descriptor> take_descriptors() { return std::exchange(passed_, {}); }

    int fd() const { return socket_.get(); }
    /// For poll(): how soon `receive` has something to say even if nothing arrives.
    int poll_timeout() const;

private:
    /// False if nothing had arrived.
    bool read_more();
    void restart_deadline();
    Error hung() const;

    std::string path_;
    Milliseconds patience_;
    Milliseconds pause_{};
    std::chrono::steady_clock::time_point deadline_;
    Descriptor socket_;
    std::vector<Descriptor> passed_;
    std::string buffer_;
    std::size_t start_ = 0;    ///< of the next message
    std::size_t scanned_ = 0;  ///< there is no NUL from start_ up to here
};

}  // namespace cpc::query
