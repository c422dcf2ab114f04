#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "../../schema/thread_page.h"
#include "base/clock.hpp"
#include "pmu/ticks.hpp"

namespace cpc {

/// The totals that grow with time alone, and the CLOCK_MONOTONIC time at which they held.
struct Clocks {
    std::uint64_t time_ns = 0;
    std::uint64_t cpu_time_ns = 0;
    std::uint64_t tsc = 0;
};

/// Adds the running slice to the totals in a thread's page entry. Only that thread may use the object.
///
/// The hook measures slices by CLOCK_MONOTONIC, and reading that clock and the TSC as well would double the
/// cost. So both are read together as an anchor, and for some microseconds after it the time is worked out
/// from the TSC. That is right to within the few nanoseconds that reading the clock takes.
class RunningSlice {
public:
    /// Where the daemon keeps the thread's totals, and what they are relative to.
    struct Source {
        const volatile cpc_page_thread* entry = nullptr;
        std::uint64_t thread_id = 0;
        std::uint64_t part = 0;
        Clocks base;  ///< `base.time_ns` is when the thread was mapped
        bool with_tsc = false;
    };

    void start(const Source& source) noexcept {
        source_ = source;
        window_ticks_ = first_.since_ns = 0;
    }

    /// False if the hook is not updating the entry. Async-signal-safe.
    bool read(Clocks& now) noexcept {
        if (busy_) [[unlikely]] {
            // Through a copy, so that `now` can stay in registers.
            Clocks nested;
            const bool valid = read_nested(nested);
            now = nested;
            return valid;
        }
        set_busy(true);
        const std::uint64_t ticks = read_ticks();
        const std::uint64_t gained = ticks - anchor_ticks_;
        bool valid = true;
        if (gained < window_ticks_ && source_.entry->since_ns == first_.since_ns) [[likely]] {
            const std::uint64_t gained_ns = gained * ns_per_tick_ >> fraction_bits;
            now = {anchor_.time_ns + gained_ns, anchor_.cpu_time_ns + gained_ns, anchor_.tsc + gained};
        } else {
            valid = set_anchor(ticks);
            now = anchor_;
        }
        if (valid) {
            keep_rising(now);
        }
        set_busy(false);
        return valid;
    }

    /// Keeps the totals from falling: the hook may book a few nanoseconds less than the slice's last read.
    void keep_rising(Clocks& now) noexcept {
        last_.time_ns = now.time_ns = std::max(now.time_ns, last_.time_ns);
        last_.cpu_time_ns = now.cpu_time_ns = std::max(now.cpu_time_ns, last_.cpu_time_ns);
        last_.tsc = now.tsc = std::max(now.tsc, last_.tsc);
    }

private:
    static constexpr int fraction_bits = 32;

    /// The entry, the clock and the TSC at one moment.
    struct Reading {
        std::uint64_t since_ns = 0;
        std::uint64_t ticks = 0;
        bool precise = false;
        Clocks clocks;
    };

    /// Always 0 where there is no TSC. Then no window opens, and each read is an anchor.
    static std::uint64_t read_ticks() noexcept {
        const std::uint64_t ticks = read_tsc();
        std::atomic_signal_fence(std::memory_order_seq_cst);
        return ticks;
    }

    void set_busy(bool busy) noexcept {
        std::atomic_signal_fence(std::memory_order_seq_cst);
        busy_ = busy;
        std::atomic_signal_fence(std::memory_order_seq_cst);
    }

    bool read_entry(Reading& reading, std::uint64_t ticks_before) const noexcept;
    bool set_anchor(std::uint64_t ticks_before) noexcept;
    /// Reads without changing any state, for a signal handler that has interrupted `read`.
    bool read_nested(Clocks& now) const noexcept;

    Source source_;
    bool busy_ = false;
    std::uint64_t anchor_ticks_ = 0;
    std::uint64_t window_ticks_ = 0;
    std::uint64_t ns_per_tick_ = 0;
    Clocks anchor_;
    Clocks last_;
    Reading first_;  ///< the first precise reading in this slice
};

}  // namespace cpc
