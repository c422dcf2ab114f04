#pragma once

#include <cstdint>

namespace cpc {

/// Only x86-64 has the event "tsc".
inline std::uint64_t read_tsc() {
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    return 0;
#endif
}

/// Gives the ticks of a set that does not count "tsc" itself.
class TickRate {
public:
    /// On x86-64 a process's first one takes a millisecond.
    TickRate();

    std::uint64_t ticks_in(std::uint64_t ns) const {
        return static_cast<std::uint64_t>(static_cast<unsigned __int128>(ns) * per_ns_ >> 32);
    }

private:
    /// With 32 bits after the point.
    std::uint64_t per_ns_;
};

}  // namespace cpc
