#pragma once

#include <cstdint>

namespace cpc {

/// The time stamp counter on x86-64, and 0 elsewhere.
inline std::uint64_t read_tsc() {
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    return 0;
#endif
}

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
