#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/file.hpp"

namespace cpc::query {

/// $CPC_SOCKET, or else /run/cpc/cpcd.sock.
std::string default_socket();

/// A connection that carries NUL-terminated messages, and notices a peer that has fallen silent.
/// Every failure throws Error.
class Channel {
public:
    using Milliseconds = std::chrono::milliseconds;

    /// `timeout` is how late a reply may be. A negative one sets no limit.
    Channel(std::string path, Milliseconds timeout);

    /// `interval` is the expected time between replies to this message. The timeout runs from its end.
    void send(std::string message, Milliseconds interval);

    /// The next message, valid until the next call. Null once `until` has passed or a signal handler has run.
    char* receive(std::chrono::steady_clock::time_point until);

    /// The file descriptors that the peer passed most recently.
    std::vector<Descriptor> take_descriptors() { return std::exchange(passed_, {}); }

    int fd() const { return socket_.get(); }
    /// For poll(): milliseconds until `receive` must be called even if nothing arrives, or -1.
    int poll_timeout() const;

private:
    /// Appends what has arrived to the buffer, without waiting. False if there was nothing.
    bool read_more();
    void restart_deadline();
    Error timeout_error() const;

    std::string path_;
    Milliseconds timeout_;
    Milliseconds interval_{};
    std::chrono::steady_clock::time_point deadline_;
    Descriptor socket_;
    std::vector<Descriptor> passed_;
    std::string buffer_;
    std::size_t start_ = 0;    ///< where the next message begins in buffer_
    std::size_t scanned_ = 0;  ///< there is no NUL from start_ up to here
};

}  // namespace cpc::query
