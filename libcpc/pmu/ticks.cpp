#include "pmu/ticks.hpp"

#include <atomic>
#include <limits>

#include "base/clock.hpp"

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace cpc {
namespace {

#ifdef __aarch64__

std::uint64_t measure_rate() {
    std::uint64_t hertz = 0;
    asm("mrs %0, cntfrq_el0" : "=r"(hertz));
    return (hertz << 32) / 1'000'000'000;
}

#else

/// The kernel tells an ordinary user the TSC's frequency only on some machines.
std::uint64_t measure_rate() {
    return measure_tsc_rate(CLOCK_MONOTONIC_RAW, 1'000'000);
}

#endif

// Not a guarded static, which a fork during the measurement would leave locked.
std::atomic<std::uint64_t> known_rate;

}  // namespace

bool tsc_is_invariant() {
    unsigned features = 0;
#ifdef __x86_64__
    unsigned unused = 0;
    __get_cpuid(0x80000007, &unused, &unused, &unused, &features);
#endif
    return (features >> 8 & 1) != 0;
}

/// It keeps the closest of several tries, since an interrupt may come between the two.
TscMoment TscMoment::now(clockid_t clock) {
    TscMoment best;
    std::uint64_t narrowest = std::numeric_limits<std::uint64_t>::max();
    for (int attempt = 0; attempt < 16; ++attempt) {
        const std::uint64_t before = read_tsc();
        const std::int64_t time_ns = read_clock(clock).count();
        if (const std::uint64_t width = read_tsc() - before; width < narrowest) {
            narrowest = width;
            best = {time_ns, before + width / 2};
        }
    }
    return best;
}

std::uint64_t TscMoment::rate_since(const TscMoment& earlier) const {
    return static_cast<std::uint64_t>((static_cast<unsigned __int128>(ticks - earlier.ticks) << 32) /
                                      static_cast<std::uint64_t>(ns - earlier.ns));
}

std::uint64_t measure_tsc_rate(clockid_t clock, std::int64_t length_ns) {
    const TscMoment first = TscMoment::now(clock);
    TscMoment last = first;
    while (last.ns - first.ns < length_ns) {
        last = TscMoment::now(clock);
    }
    return last.rate_since(first);
}

TickRate::TickRate() : per_ns_(known_rate) {
    if (per_ns_ == 0) {
        known_rate = per_ns_ = measure_rate();
    }
}

}  // namespace cpc
