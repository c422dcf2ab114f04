#include "selftest/worker.hpp"

#include <utility>

#include "base/error.hpp"
#include "pmu/cpu_pin.hpp"

namespace cpc::client::selftest {

Worker::Worker(Cpu cpu) : thread_([this](const std::stop_token& stop) { serve(stop); }) {
    run([this, cpu] {
        tid_ = static_cast<Tid>(gettid());
        CpuPin pin;
        if (!pin.move_to(cpu)) {
            throw Error::from_errno("run on CPU " + std::to_string(raw(cpu)));
        }
        pin.pass_to(CpuPin::nobody);
    });
}

std::future<void> Worker::start(std::function<void()> job) {
    const std::lock_guard lock(mutex_);
    job_ = std::packaged_task<void()>(std::move(job));
    posted_.notify_one();
    return job_.get_future();
}

void Worker::serve(const std::stop_token& stop) {
    for (std::unique_lock lock(mutex_); posted_.wait(lock, stop, [this] { return job_.valid(); });
         lock.lock()) {
        std::packaged_task<void()> job = std::move(job_);
        lock.unlock();
        job();
    }
}

Spinner::Spinner(Cpu cpu) : worker_(cpu) {
    worker_.start([this] {
        for (spinning_ = true; !stop_;) {
        }
    });
    while (!spinning_) {
        std::this_thread::yield();
    }
}

}  // namespace cpc::client::selftest
