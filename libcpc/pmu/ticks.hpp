#pragma once

#include <cstdint>
#include <ctime>

namespace cpc {

/// The time stamp counter on x86-64, and 0 elsewhere.
inline std::uint64_t read_tsc() {
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    return 0;
#endif
}

/// True if the CPU says that its TSC keeps one rate, whatever its frequency or sleep.
bool tsc_is_invariant();

/// The TSC and a clock, read together.
struct TscMoment {
    std::int64_t ns = 0;
    std::uint64_t ticks = 0;

    static TscMoment now(clockid_t clock);
    /// Ticks for each nanosecond since then, with 32 fractional bits.
    std::uint64_t rate_since(const TscMoment& earlier) const;
};

/// Spins for `length_ns`, and gives the rate as `rate_since` does.
std::uint64_t measure_tsc_rate(clockid_t clock, std::int64_t length_ns);

/// Converts nanoseconds to ticks, for a set that does not count "tsc" itself.
class TickRate {
public:
    /// On x86-64 the first TickRate of a process takes a millisecond to calibrate.
    TickRate();

    std::uint64_t ticks_in(std::uint64_t ns) const {
        return static_cast<std::uint64_t>(static_cast<unsigned __int128>(ns) * per_ns_ >> 32);
    }

private:
    /// Ticks for each nanosecond, with 32 fractional bits.
    std::uint64_t per_ns_;
};

}  // namespace cpc
