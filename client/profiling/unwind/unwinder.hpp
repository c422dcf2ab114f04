#pragma once

#include "profiling/unwind/address_space.hpp"
#include "profiling/unwind/procedures.hpp"

namespace cpc::client {

struct StackFrame {
    ProcedureId procedure{};
    UnwindRule rule;
    /// The address in the process, as unwinding found it.
    std::uint64_t program_counter = 0;
    /// An address within the instruction, in the image's own addresses; 0 outside an image.
    std::uint64_t address = 0;
};

enum class StackEnd {
    complete,
    too_deep,  ///< the stack is deeper than its copy, or than the limit on frames
    broken,    ///< no rule leads to the caller
};

inline constexpr std::size_t default_cache_size = 65'536;

class Unwinder {
public:
    Unwinder(Procedures& procedures, std::size_t cache_size) : procedures_(procedures), cache_(cache_size) {}

    /// Empty if the process has no code there.
    std::optional<StackFrame> frame_at(AddressSpace& space, std::uint64_t address);

    /// Fills `frames`, the innermost first.
    StackEnd unwind(AddressSpace& space, Registers registers, std::span<const std::byte> stack,
                    std::size_t max_frames, std::vector<StackFrame>& frames);

    const CacheStats& cache_stats() const { return cache_.stats(); }

private:
    struct Site {
        ProcedureId procedure;
        UnwindRule rule;
    };

    Procedures& procedures_;
    IntervalCache<Site> cache_;
};

}  // namespace cpc::client
