// Controls the threads of one process with ptrace.
//
// The library may take no signal and start no thread, and must leave the caller's other children alone. So a
// Tracer never blocks in wait: it polls its own threads by id, and sleeps longer the longer nothing happens.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <map>
#include <memory>
#include <vector>

namespace cpc::bind {

/// What a Tracer reports. The thread is stopped during each call, unless SIGKILL has already ended it.
class TraceListener {
public:
    virtual ~TraceListener() = default;

    /// `is_new` is false for a thread that was there before tracing began, or that has just done an exec.
    virtual void thread_began(pid_t /*tid*/, bool /*is_new*/) {}
    virtual void thread_ended(pid_t /*tid*/, bool /*by_itself*/) {}
    virtual void executed() {}
    virtual bool follows_forks() const { return false; }
    /// `child` is traced and stopped. The listener must detach from it.
    virtual void forked(pid_t /*tid*/, pid_t /*child*/) {}
    /// `signal` is 0 if the process exited with `code`.
    virtual void process_ended(int /*code*/, int /*signal*/) {}
};

class Tracer {
public:
    /// Both leave every thread stopped, and throw Error.
    static std::unique_ptr<Tracer> launch(const char* file, char* const* arguments);
    static std::unique_ptr<Tracer> attach(pid_t pid);

    Tracer(const Tracer&) = delete;
    Tracer& operator=(const Tracer&) = delete;
    /// Kills a launched process, and detaches from any other.
    ~Tracer();

    pid_t pid() const { return pid_; }
    bool has_ended() const { return ended_; }
    /// The threads that have begun and not ended.
    std::vector<pid_t> live_threads() const;

    /// Reports each stopped thread that has not yet been reported as begun.
    void announce(TraceListener& listener);
    /// Lets stopped threads go on, with the signals that they were about to take.
    void resume(const TraceListener& listener);
    /// Reports what has happened, or else sleeps for no longer than `limit`. Threads that stop stay stopped.
    void poll(TraceListener& listener, std::chrono::nanoseconds limit = longest_sleep);
    void stop(TraceListener& listener);

    static constexpr std::chrono::nanoseconds longest_sleep = std::chrono::milliseconds(4);

private:
    struct Thread {
        bool is_new = true;
        bool announced = false;
        bool stopped = false;
        /// Stopped by job control, and to stay so until SIGCONT.
        bool suspended = false;
        bool exiting = false;
        int signal = 0;
    };

    Tracer(pid_t pid, bool launched) : pid_(pid), launched_(launched) {}

    long options(bool follows_forks) const;
    bool seize(pid_t tid);
    bool collect(pid_t tid, TraceListener& listener);
    void on_stop(pid_t tid, int status, TraceListener& listener);
    void on_clone(pid_t tid, TraceListener& listener);
    void on_exec(TraceListener& listener);
    void end_thread(pid_t tid, bool by_itself, TraceListener& listener);

    pid_t pid_;
    bool launched_;
    bool has_executed_ = false;
    bool ended_ = false;
    std::chrono::nanoseconds sleep_{};
    std::map<pid_t, Thread> threads_;
};

/// Blocks until a traced thread stops. False if it ended instead.
bool wait_for_stop(pid_t tid);

}  // namespace cpc::bind
