#include "runtime/event_loop.hpp"

#include <fcntl.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <csignal>

namespace cpc {
namespace {

namespace asio = boost::asio;

/// Asio runs a handler whose wait had already ended when it was cancelled, so the owner is checked too.
auto unless_cancelled(std::weak_ptr<void> owner, EventLoop::Task task) {
    return [owner = std::move(owner), task = std::move(task)](const boost::system::error_code& error) {
        if (!error && !owner.expired()) {
            task();
        }
    };
}

}  // namespace

struct EventLoop::State {
    asio::io_context context{1};
    asio::signal_set signals{context, SIGTERM, SIGINT};
};

EventLoop::EventLoop() : state_(std::make_unique<State>()) {}

EventLoop::~EventLoop() = default;

void EventLoop::run() {
    state_->signals.async_wait([this](const boost::system::error_code&, int) { state_->context.stop(); });
    state_->context.run();
}

void EventLoop::post(Task task) {
    asio::post(state_->context, std::move(task));
}

std::shared_ptr<void> EventLoop::at(SteadyTime time, Task task) {
    auto timer = std::make_shared<asio::steady_timer>(state_->context, time);
    timer->async_wait(unless_cancelled(timer, std::move(task)));
    return timer;
}

std::shared_ptr<void> EventLoop::when_readable(int fd, Task task) {
    auto descriptor =
        std::make_shared<asio::posix::stream_descriptor>(state_->context, fcntl(fd, F_DUPFD_CLOEXEC, 0));
    descriptor->async_wait(asio::posix::stream_descriptor::wait_read,
                           unless_cancelled(descriptor, std::move(task)));
    return descriptor;
}

asio::io_context& EventLoop::context() {
    return state_->context;
}

}  // namespace cpc
