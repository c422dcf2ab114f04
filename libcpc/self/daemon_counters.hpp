#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "self/running_slice.hpp"

namespace cpc {

/// One thread's totals as the daemon counts them. They never fall, and only differences mean anything
/// unless `from_birth`.
///
/// All objects of a process share one connection, to $CPC_SOCKET or the usual socket. In the child of a fork
/// an inherited object gives only errors, and may be destroyed; new objects work. After a restart of the
/// daemon an object goes on if the kernel kept the counts, and otherwise gives errors.
///
/// The code of an Error says why the daemon cannot serve the thread:
///   ENOENT, ECONNREFUSED, ECONNRESET, ETIMEDOUT  no daemon answers (EACCES: its socket is closed to us)
///   EOPNOTSUPP  it is not set up to count an event in that mode
///   ENODATA     it is not counting an event now, or all of this thread: paused, no counter, table full
///   ESRCH       there is no such thread that the caller may see, or no longer
///   EAGAIN      one of its limits
///   EBUSY       the thread keeps changing its user or cgroup
///   ESTALE      the totals have had a gap since the object was made, or the process has forked; for good
class DaemonCounters {
public:
    /// An event is a built-in quantity or a name for resolve_event, and may be given twice. `tid` is in the
    /// caller's pid namespace; 0 is the calling thread. Throws Error.
    explicit DaemonCounters(const std::vector<std::string>& events, pid_t tid = 0);
    DaemonCounters(const DaemonCounters&) = delete;
    DaemonCounters& operator=(const DaemonCounters&) = delete;
    /// Any thread may destroy the object.
    ~DaemonCounters();

    /// A reference that keeps the connection open after the last object is gone, so that the next is cheap.
    static std::shared_ptr<void> hold_connection();

    /// Whether the totals were zero when the thread was created, and nothing has been missed since.
    bool from_birth() const { return from_birth_; }

    /// Writes a total for each event, and returns the CLOCK_MONOTONIC time. Any thread may call it. Unless
    /// `read_mapped` succeeds it asks the daemon, which is not async-signal-safe. Throws Error.
    std::uint64_t read(std::uint64_t* totals) {
        std::uint64_t time_ns = 0;
        return read_mapped(totals, time_ns) ? time_ns : ask(totals);
    }

    /// Reads the totals from the thread page: no system call, and async-signal-safe. It succeeds on the
    /// thread that made the object for itself, if each event is cpu-time or tsc and the thread is mapped.
    /// After a change of user or cgroup, or a restart, it fails until `read` has been called.
    bool read_mapped(std::uint64_t* totals, std::uint64_t& time_ns) noexcept {
        Clocks now;
        if (!read_clocks(now)) {
            return false;
        }
        write_totals(now, totals);
        time_ns = now.time_ns;
        return true;
    }

    /// `read_clocks` and `total_in` are the two steps of `read_mapped`, for a caller with a loop of its own.
    bool read_clocks(Clocks& now) noexcept {
        // The page is checked after the clock is read: if it is alive now, it was alive then.
        return owner_.load(std::memory_order_relaxed) == __builtin_thread_pointer() && *unforked_ != 0 &&
               slice_.read(now) && page_->ended == 0 && (*lifeline_ & lifeline_holder) != 0;
    }
    std::uint64_t total_in(const Clocks& now, std::size_t event) const noexcept {
        return (tsc_events_ >> event & 1) != 0 ? now.tsc : now.cpu_time_ns;
    }

private:
    struct Remote;
    /// The bits of a robust futex that the kernel clears when its holder dies.
    static constexpr std::uint32_t lifeline_holder = 0x3fffffff;

    void write_totals(const Clocks& now, std::uint64_t* totals) const noexcept {
        for (std::size_t event = 0; event < event_count_; ++event) {
            totals[event] = total_in(now, event);
        }
    }

    std::uint64_t ask(std::uint64_t* totals);
    /// Reads the totals and asks for a page. False, with no totals, if the daemon has none to give now.
    bool map(std::uint64_t* totals);

    std::atomic<void*> owner_ = nullptr;  ///< the mapped thread's TLS pointer, or null
    const volatile std::uint32_t* unforked_ = nullptr;
    const volatile std::uint32_t* lifeline_ = nullptr;
    const volatile cpc_page* page_ = nullptr;
    std::size_t event_count_;
    std::uint64_t tsc_events_ = 0;
    RunningSlice slice_;
    bool from_birth_ = false;
    std::unique_ptr<Remote> remote_;
};

}  // namespace cpc
