#pragma once

#include <chrono>
#include <functional>
#include <memory>

namespace boost::asio {
class io_context;
}

namespace cpc {

using SteadyTime = std::chrono::steady_clock::time_point;

/// The daemon's single-threaded event loop. This wrapper keeps Asio's headers out of most files.
class EventLoop {
public:
    using Task = std::function<void()>;

    /// SIGTERM and SIGINT are caught from construction on, and end `run`.
    EventLoop();
    ~EventLoop();

    /// Runs tasks until SIGTERM or SIGINT. An exception from a task propagates to the caller.
    void run();

    /// The only call that other threads may make.
    void post(Task task);
    /// Destroying the result cancels the task.
    [[nodiscard]] std::shared_ptr<void> at(SteadyTime time, Task task);
    /// Runs the task once, when `fd` is readable. Destroying the result cancels it.
    [[nodiscard]] std::shared_ptr<void> when_readable(int fd, Task task);

    boost::asio::io_context& context();

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace cpc
