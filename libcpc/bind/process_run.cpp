// pctx_run: turns what the tracer reports, and the passing of time, into calls of the caller's handlers.
#include <fcntl.h>

#include <algorithm>

#include "bind/objects.hpp"
#include "bind/process_context.hpp"

namespace cpc::bind {
namespace {

class HandlerCaller final : public TraceListener {
public:
    explicit HandlerCaller(cpc_pctx& pctx) : pctx_(pctx), handlers_(pctx.handlers) {}

    bool cancelled() const { return cancelled_; }
    bool saw_end() const { return saw_end_; }
    int fatal_signal() const { return fatal_signal_; }

    void call(ThreadHandler* handler, pid_t tid) {
        if (handler != nullptr && !cancelled_) {
            cancelled_ = handler(&pctx_, pctx_.pid, tid, pctx_.options.arg) != 0;
        }
    }

    void thread_began(pid_t tid, bool is_new) override {
        call(handlers_.init_lwp, tid);
        call(is_new ? handlers_.lwp_create : nullptr, tid);
    }

    void thread_ended(pid_t tid, bool by_itself) override {
        call(handlers_.fini_lwp, tid);
        call(by_itself ? handlers_.lwp_exit : nullptr, tid);
    }

    void executed() override {
        if (handlers_.exec == nullptr || cancelled_) {
            return;
        }
        std::string words = read_text("/proc/" + std::to_string(pctx_.pid) + "/cmdline").value_or("");
        words.resize(words.find_last_not_of('\0') + 1);
        std::ranges::replace(words, '\0', ' ');
        cancelled_ = handlers_.exec(&pctx_, pctx_.pid, pctx_.pid, words.data(), pctx_.options.arg) != 0;
    }

    bool follows_forks() const override { return handlers_.fork != nullptr && !cancelled_; }

    void forked(pid_t tid, pid_t child) override {
        try {
            hand_over_child(pctx_, tid, child);
        } catch (const Error& error) {
            report_pctx(pctx_.options, "pctx_run", error);
        }
    }

    void process_ended(int code, int signal) override {
        saw_end_ = true;
        fatal_signal_ = signal;
        if (handlers_.exit != nullptr && !cancelled_) {
            handlers_.exit(&pctx_, pctx_.pid, pctx_.pid, signal != 0 ? 128 + signal : code,
                           pctx_.options.arg);
        }
    }

private:
    cpc_pctx& pctx_;
    const ProcessHandlers& handlers_;
    bool cancelled_ = false;
    bool saw_end_ = false;
    int fatal_signal_ = 0;
};

/// True once for each pctx_terminate or cpc_terminate.
bool take_termination(cpc_pctx& pctx) {
    bool terminated = pctx.terminated.exchange(false);
    const auto lock = lock_library();
    for (auto& [count, seen] : pctx.terminations) {
        const unsigned now = *count;
        terminated |= std::exchange(seen, now) != now;
    }
    return terminated;
}

}  // namespace

void run_process(cpc_pctx& pctx, unsigned interval_ms, unsigned ticks, ThreadHandler* tick) {
    const std::string operation = "follow process " + std::to_string(pctx.pid);
    if (!pctx.tracer && faccessat(pctx.folder.get(), "task", F_OK, 0) == 0) {
        pctx.tracer = Tracer::attach(pctx.pid);
    }
    if (!pctx.tracer || pctx.tracer->has_ended()) {
        throw Error(operation, "it has ended", ESRCH);
    }
    Tracer& tracer = *pctx.tracer;
    HandlerCaller caller(pctx);
    const std::chrono::milliseconds interval(interval_ms);
    const auto now = std::chrono::steady_clock::now;
    tracer.announce(caller);
    auto due = now() + interval;
    while (!tracer.has_ended() && !caller.cancelled() && !take_termination(pctx)) {
        tracer.resume(caller);
        tracer.poll(caller, interval_ms != 0 ? due - now() : Tracer::longest_sleep);
        const bool is_due = interval_ms != 0 && now() >= due;
        if (is_due) {
            tracer.stop(caller);
        }
        tracer.announce(caller);
        if (is_due) {
            for (const pid_t tid : tracer.live_threads()) {
                caller.call(tick, tid);
            }
            if (ticks != 0 && --ticks == 0) {
                break;
            }
            // Ticks that slow handlers have missed are left out.
            due += interval * ((now() - due) / interval + 1);
        }
    }
    tracer.stop(caller);
    if (caller.cancelled()) {
        throw Error(operation, "a handler ended the run", ECANCELED);
    }
    if (caller.fatal_signal() != 0) {
        throw Error(operation, "signal " + std::to_string(caller.fatal_signal()) + " ended it", ESRCH);
    }
    if (tracer.has_ended() && !caller.saw_end()) {
        throw Error(operation, "another wait in this program took its exit status", ECHILD);
    }
}

}  // namespace cpc::bind
