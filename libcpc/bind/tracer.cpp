#include "bind/tracer.hpp"

#include <dirent.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <set>
#include <string>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"

namespace cpc::bind {
namespace {

constexpr std::chrono::nanoseconds shortest_sleep = std::chrono::microseconds(20);
constexpr int any_change = WEXITED | WNOHANG | __WALL;

std::string proc_path(pid_t pid, const std::string& name) {
    return "/proc/" + std::to_string(pid) + "/" + name;
}

std::set<pid_t> tids_of(pid_t pid) {
    std::set<pid_t> tids;
    const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(proc_path(pid, "task").c_str()), closedir);
    // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this stream
    while (const dirent* entry = folder ? readdir(folder.get()) : nullptr) {
        if (entry->d_name[0] != '.') {
            tids.insert(static_cast<pid_t>(std::strtol(entry->d_name, nullptr, 10)));
        }
    }
    return tids;
}

bool is_callers_child(pid_t pid) {
    const std::string line = "\nPPid:\t" + std::to_string(getpid()) + "\n";
    return read_text(proc_path(pid, "status")).value_or("").find(line) != std::string::npos;
}

bool is_in_thread_exit(pid_t tid) {
    return read_text(proc_path(tid, "syscall")).value_or("").starts_with(std::to_string(SYS_exit) + " ");
}

Error trace_error(pid_t pid) {
    return Error::from_errno("trace process " + std::to_string(pid),
                             "It must have no other tracer, and kernel.yama.ptrace_scope must allow it.");
}

/// Waits for the parent to begin tracing, and sends it the errno of an exec that fails.
[[noreturn]] void exec_when_traced(int socket, const char* file, char* const* arguments) {
    char go = 0;
    if (TEMP_FAILURE_RETRY(read(socket, &go, 1)) == 1) {
        execvp(file, arguments);
        const int code = errno;
        send(socket, &code, sizeof code, MSG_NOSIGNAL);
    }
    _exit(127);
}

}  // namespace

bool wait_for_stop(pid_t tid) {
    int status = 0;
    return TEMP_FAILURE_RETRY(waitpid(tid, &status, __WALL)) == tid && WIFSTOPPED(status);
}

std::unique_ptr<Tracer> Tracer::launch(const char* file, char* const* arguments) {
    const std::string operation = "run " + quote(file);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        throw Error::from_errno(operation);
    }
    const Descriptor ours(ends[0]);
    const Descriptor theirs(ends[1]);
    const pid_t pid = fork();
    if (pid < 0) {
        throw Error::from_errno(operation);
    }
    if (pid == 0) {
        close(ours.get());
        exec_when_traced(theirs.get(), file, arguments);
    }
    std::unique_ptr<Tracer> tracer(new Tracer(pid, true));
    if (!tracer->seize(pid)) {
        throw trace_error(pid);
    }
    send(ours.get(), "", 1, MSG_NOSIGNAL);
    TraceListener nobody;
    while (!tracer->has_executed_ && !tracer->ended_) {
        tracer->resume(nobody);
        tracer->poll(nobody);
    }
    if (tracer->ended_) {
        int code = ESRCH;
        recv(ours.get(), &code, sizeof code, MSG_DONTWAIT);
        throw Error(operation, "", code);
    }
    return tracer;
}

std::unique_ptr<Tracer> Tracer::attach(pid_t pid) {
    std::unique_ptr<Tracer> tracer(new Tracer(pid, false));
    if (!tracer->seize(pid)) {
        throw trace_error(pid);
    }
    // A thread that is not yet traced may start another, so look again until no more turn up.
    TraceListener nobody;
    for (bool found = true; found && !tracer->ended_;) {
        tracer->stop(nobody);
        found = false;
        for (const pid_t tid : tids_of(pid)) {
            found |= !tracer->threads_.contains(tid) && tracer->seize(tid);
        }
    }
    return tracer;
}

Tracer::~Tracer() {
    TraceListener nobody;
    try {
        if (launched_ && !ended_) {
            kill(pid_, SIGKILL);
            while (!ended_) {
                poll(nobody);
            }
        }
        stop(nobody);
    } catch (const std::bad_alloc&) {
        // The kernel detaches from the threads that are left when the caller exits.
    }
    for (const auto& [tid, thread] : threads_) {
        ptrace(PTRACE_DETACH, tid, 0L, long{thread.signal});
    }
}

long Tracer::options(bool follows_forks) const {
    return PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT |
           (launched_ ? PTRACE_O_EXITKILL : 0) |
           (follows_forks ? PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK : 0);
}

bool Tracer::seize(pid_t tid) {
    if (ptrace(PTRACE_SEIZE, tid, 0L, options(false)) != 0) {
        return false;
    }
    threads_[tid].is_new = false;
    return true;
}

std::vector<pid_t> Tracer::live_threads() const {
    std::vector<pid_t> tids;
    for (const auto& [tid, thread] : threads_) {
        if (thread.announced && !thread.exiting) {
            tids.push_back(tid);
        }
    }
    return tids;
}

void Tracer::announce(TraceListener& listener) {
    for (auto& [tid, thread] : threads_) {
        if (thread.stopped && !std::exchange(thread.announced, true)) {
            listener.thread_began(tid, thread.is_new);
        }
    }
}

void Tracer::resume(const TraceListener& listener) {
    for (auto& [tid, thread] : threads_) {
        if (std::exchange(thread.stopped, false)) {
            ptrace(PTRACE_SETOPTIONS, tid, 0L, options(listener.follows_forks()));
            ptrace(thread.suspended ? PTRACE_LISTEN : PTRACE_CONT, tid, 0L,
                   long{std::exchange(thread.signal, 0)});
            sleep_ = {};
        }
    }
}

void Tracer::stop(TraceListener& listener) {
    const auto runs = [](const auto& entry) { return !entry.second.stopped && !entry.second.exiting; };
    for (const auto& entry : threads_) {
        if (runs(entry)) {
            ptrace(PTRACE_INTERRUPT, entry.first, 0L, 0L);
        }
    }
    sleep_ = {};
    // Once every thread is exiting, the end of the process is about to be reported.
    const auto exits = [](const auto& entry) { return entry.second.exiting; };
    while (!threads_.empty() &&
           (std::ranges::any_of(threads_, runs) || std::ranges::all_of(threads_, exits))) {
        poll(listener);
    }
}

void Tracer::poll(TraceListener& listener, std::chrono::nanoseconds limit) {
    siginfo_t any{};
    bool changed = false;
    if (waitid(P_ALL, 0, &any, any_change | WNOWAIT) != 0 || any.si_pid != 0) {
        // /proc also has a new thread whose creator was killed before it could report the clone.
        std::set<pid_t> tids = tids_of(pid_);
        for (const auto& [tid, thread] : threads_) {
            tids.insert(tid);
        }
        tids.insert(pid_);
        for (const pid_t tid : tids) {
            changed |= !ended_ && collect(tid, listener);
        }
    }
    if (changed) {
        sleep_ = {};
        return;
    }
    sleep_ = std::clamp(sleep_ + sleep_ / 2, shortest_sleep, longest_sleep);
    const timespec pause{0, std::clamp(limit, std::chrono::nanoseconds{}, sleep_).count()};
    nanosleep(&pause, nullptr);
}

/// Handles a change in one thread's state. False if there is none.
bool Tracer::collect(pid_t tid, TraceListener& listener) {
    siginfo_t info{};
    // A thread is lost when it takes the process's id in an exec, or when the caller has waited for it.
    const bool lost = waitid(P_PID, tid, &info, any_change | WNOWAIT) != 0;
    if (lost ? tid != pid_ && !threads_.contains(tid) : info.si_pid == 0) {
        return false;
    }
    if (!lost && info.si_code == CLD_TRAPPED) {
        // Without WEXITED, a SIGKILL since the first look cannot make this call reap the thread.
        info = {};
        if (waitid(P_PID, tid, &info, WSTOPPED | WNOHANG | __WALL) == 0 && info.si_pid != 0) {
            on_stop(tid, info.si_status, listener);
        }
        return true;
    }
    // The exit status of a child that the caller started by itself is left for the caller's own wait.
    if (!lost && (tid != pid_ || launched_ || !is_callers_child(pid_))) {
        waitid(P_PID, tid, &info, any_change);
    }
    end_thread(tid, false, listener);
    threads_.erase(tid);
    if (tid == pid_) {
        for (const pid_t other : live_threads()) {
            end_thread(other, false, listener);
        }
        threads_.clear();
        ended_ = true;
        if (!lost) {
            const bool exited = info.si_code == CLD_EXITED;
            listener.process_ended(exited ? info.si_status : 0, exited ? 0 : info.si_status);
        }
    }
    return true;
}

void Tracer::on_stop(pid_t tid, int status, TraceListener& listener) {
    const int signal = status & 0xff;
    const int event = status >> 8;
    Thread& thread = threads_[tid];
    thread.stopped = true;
    thread.suspended = event == PTRACE_EVENT_STOP && signal != SIGTRAP;
    thread.signal = event == 0 ? signal : 0;
    if (event == PTRACE_EVENT_EXIT) {
        end_thread(tid, is_in_thread_exit(tid), listener);
        // Never held, because another thread's exec waits for this thread to go.
        thread.stopped = false;
        ptrace(PTRACE_CONT, tid, 0L, 0L);
    } else if (event == PTRACE_EVENT_EXEC) {
        on_exec(listener);
    } else if (event == PTRACE_EVENT_CLONE || event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_VFORK) {
        on_clone(tid, listener);
    }
}

void Tracer::on_clone(pid_t tid, TraceListener& listener) {
    unsigned long message = 0;
    if (ptrace(PTRACE_GETEVENTMSG, tid, 0L, &message) != 0) {
        return;
    }
    const auto child = static_cast<pid_t>(message);
    if (access(proc_path(pid_, "task/" + std::to_string(child)).c_str(), F_OK) == 0) {
        threads_.try_emplace(child);
    } else if (wait_for_stop(child)) {
        if (listener.follows_forks()) {
            listener.forked(tid, child);
        } else {
            ptrace(PTRACE_DETACH, child, 0L, 0L);
        }
    }
}

void Tracer::on_exec(TraceListener& listener) {
    for (const pid_t tid : live_threads()) {
        end_thread(tid, false, listener);
    }
    threads_ = {{pid_, Thread{.is_new = false, .stopped = true}}};
    has_executed_ = true;
    listener.executed();
}

void Tracer::end_thread(pid_t tid, bool by_itself, TraceListener& listener) {
    Thread& thread = threads_[tid];
    if (!std::exchange(thread.exiting, true) && thread.announced) {
        listener.thread_ended(tid, by_itself);
    }
}

}  // namespace cpc::bind
