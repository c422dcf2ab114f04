#pragma once

#include <memory>

#include "base/file.hpp"
#include "runtime/event_loop.hpp"
#include "server/channel.hpp"

namespace cpc {

/// Accepts connections and carries varlink's NUL-terminated messages over them.
class Listener {
public:
    Listener(EventLoop& loop, Descriptor socket, SessionFactory open_session);
    /// Closes every connection.
    ~Listener();

private:
    class Acceptor;
    std::unique_ptr<Acceptor> acceptor_;
};

}  // namespace cpc
