#include "self/ticks.hpp"

#include <atomic>
#include <limits>

#include "base/clock.hpp"

namespace cpc {
namespace {

#ifdef __aarch64__

std::uint64_t measure_rate() {
    std::uint64_t hertz = 0;
    asm("mrs %0, cntfrq_el0" : "=r"(hertz));
    return (hertz << 32) / 1'000'000'000;
}

#else

struct Moment {
    std::int64_t ns = 0;
    std::uint64_t ticks = 0;
};

/// Reads both clocks together. It keeps the closest of several tries, since an interrupt may come between.
Moment take_moment() {
    Moment best;
    std::uint64_t narrowest = std::numeric_limits<std::uint64_t>::max();
    for (int attempt = 0; attempt < 16; ++attempt) {
        const std::uint64_t before = read_tsc();
        const std::int64_t ns = read_clock(CLOCK_MONOTONIC_RAW).count();
        if (const std::uint64_t width = read_tsc() - before; width < narrowest) {
            narrowest = width;
            best = {ns, before + width / 2};
        }
    }
    return best;
}

/// The kernel tells an ordinary user the TSC's frequency only on some machines.
std::uint64_t measure_rate() {
    const Moment first = take_moment();
    Moment last = first;
    while (last.ns - first.ns < 1'000'000) {
        last = take_moment();
    }
    return static_cast<std::uint64_t>((static_cast<unsigned __int128>(last.ticks - first.ticks) << 32) /
                                      static_cast<std::uint64_t>(last.ns - first.ns));
}

#endif

// Not a guarded static, which a fork during the measurement would leave locked.
std::atomic<std::uint64_t> known_rate;

}  // namespace

TickRate::TickRate() : per_ns_(known_rate) {
    if (per_ns_ == 0) {
        known_rate = per_ns_ = measure_rate();
    }
}

}  // namespace cpc
