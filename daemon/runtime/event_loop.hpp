#pragma once

#include <chrono>
#include <functional>
#include <memory>

namespace boost::asio {
class io_context;
}

namespace cpc {

using SteadyTime = std::chrono::steady_clock::time_point;

/// The daemon's one thread of events. It keeps Asio's headers out of the files that only wait.
class EventLoop {
public:
    using Task = std::function<void()>;

    /// From here on SIGTERM and SIGINT are held for `run`.
    EventLoop();
    ~EventLoop();

    /// Until SIGTERM or SIGINT. What a task throws comes out here.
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
