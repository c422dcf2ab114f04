#include "pmu/known_loops.hpp"

namespace cpc {

void run_instructions(std::uint64_t count) {
    std::uint64_t turns = count / 10;
#ifdef __aarch64__
    asm volatile("1: .rept 8; nop; .endr; subs %0, %0, #1; b.ne 1b" : "+r"(turns) : : "cc");
#else
    asm volatile("1: .rept 8; nop; .endr; dec %0; jnz 1b" : "+r"(turns) : : "cc");
#endif
}

void run_random_branches(std::uint64_t count) {
    for (std::uint64_t bits = 1; count > 0; --count) {
        bits = bits * 6364136223846793005U + 1442695040888963407U;
        // In assembly, since the compiler would do without the branch.
#ifdef __aarch64__
        asm volatile("tbz %0, #63, 1f; nop; 1:" : : "r"(bits));
#else
        asm volatile("test %0, %0; jns 1f; nop; 1:" : : "r"(bits) : "cc");
#endif
    }
}

void run_cache_misses(std::uint64_t count) {
    // Two lines of its own, as some CPUs fetch them in pairs.
    alignas(128) std::uint64_t lines[16] = {};
    for (std::uint64_t word = 0; count > 0; --count) {
#ifdef __aarch64__
        asm volatile("dc civac, %1; dsb sy; isb; ldr %0, [%1]; dsb sy" : "=&r"(word) : "r"(lines) : "memory");
#else
        asm volatile("clflush (%1); mfence; lfence; mov (%1), %0; lfence"
                     : "=&r"(word)
                     : "r"(lines)
                     : "memory");
#endif
    }
}

void run_each_loop() {
    run_random_branches(2000);
    run_cache_misses(200);
}

bool each_loop_causes(const EventSpec& event) {
    if (event.exclude_user) {
        return false;
    }
    if (event.type == PERF_TYPE_HW_CACHE) {
        const std::uint64_t cache = event.config & 0xff;
        return (cache == PERF_COUNT_HW_CACHE_L1D || cache == PERF_COUNT_HW_CACHE_LL) &&
               (event.config >> 8 & 0xff) == PERF_COUNT_HW_CACHE_OP_READ;
    }
    return event.type == PERF_TYPE_HARDWARE && event.config != PERF_COUNT_HW_STALLED_CYCLES_FRONTEND &&
           event.config != PERF_COUNT_HW_STALLED_CYCLES_BACKEND;
}

}  // namespace cpc
