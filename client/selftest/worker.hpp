#pragma once

#include <condition_variable>
#include <functional>
#include <future>
#include <mutex>
#include <thread>

#include "base/ids.hpp"

namespace cpc::client::selftest {

/// A thread on one CPU. It sleeps between jobs, so that its counts stand still while they are read.
class Worker {
public:
    /// Throws Error if it may not use the CPU.
    explicit Worker(Cpu cpu);

    Tid tid() const { return tid_; }
    /// One job at a time. The future passes on the job's exception.
    std::future<void> start(std::function<void()> job);
    void run(std::function<void()> job) { start(std::move(job)).get(); }

private:
    void serve(const std::stop_token& stop);

    Tid tid_{};
    std::mutex mutex_;
    std::condition_variable_any posted_;
    std::packaged_task<void()> job_;
    std::jthread thread_;  // last, so that it is joined first
};

/// Keeps a CPU busy for as long as it exists.
class Spinner {
public:
    explicit Spinner(Cpu cpu);
    ~Spinner() { stop_ = true; }

private:
    std::atomic<bool> stop_ = false;
    std::atomic<bool> spinning_ = false;
    Worker worker_;
};

}  // namespace cpc::client::selftest
