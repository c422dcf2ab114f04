// What a thread can learn of its own perf event without a system call; see perf_event_open(2).
#pragma once

#include <linux/perf_event.h>

#include <atomic>
#include <cstdint>

namespace cpc::bind {

using UserPage = const volatile perf_event_mmap_page;

/// Keeps the compiler from moving memory accesses past this point. That is enough against the kernel and
/// signal handlers, which interrupt the thread on its own CPU.
inline void compiler_fence() {
    std::atomic_signal_fence(std::memory_order_seq_cst);
}

/// Reads a hardware counter's register. False if this architecture has no such register.
inline bool read_register([[maybe_unused]] std::uint32_t counter, [[maybe_unused]] std::uint64_t& value) {
#if defined(__x86_64__)
    value = __builtin_ia32_rdpmc(static_cast<int>(counter));
    return true;
#elif defined(__aarch64__)
    // The register's number is a part of the instruction.
    // clang-format off
#define CPC_READ(n) case n: asm volatile("mrs %0, pmevcntr" #n "_el0" : "=r"(value)); return true;
    switch (counter) {
        CPC_READ(0) CPC_READ(1) CPC_READ(2) CPC_READ(3) CPC_READ(4) CPC_READ(5) CPC_READ(6) CPC_READ(7)
        CPC_READ(8) CPC_READ(9) CPC_READ(10) CPC_READ(11) CPC_READ(12) CPC_READ(13) CPC_READ(14) CPC_READ(15)
        CPC_READ(16) CPC_READ(17) CPC_READ(18) CPC_READ(19) CPC_READ(20) CPC_READ(21) CPC_READ(22) CPC_READ(23)
        CPC_READ(24) CPC_READ(25) CPC_READ(26) CPC_READ(27) CPC_READ(28) CPC_READ(29) CPC_READ(30)
        case 31: asm volatile("mrs %0, pmccntr_el0" : "=r"(value)); return true;
        default: return false;
    }
#undef CPC_READ
        // clang-format on
#else
    return false;
#endif
}

/// Reads an event's count. False if the kernel forbids it, the event is off its counter, or the page changed.
inline bool read_counter(UserPage& page, std::uint64_t& count) {
    const std::uint32_t lock = page.lock;
    compiler_fence();
    const std::uint32_t index = page.index;
    std::uint64_t value = 0;
    if (page.cap_user_rdpmc == 0 || index == 0 || !read_register(index - 1, value)) {
        return false;
    }
    // The register is narrower than the count, and signed.
    const int spare_bits = 64 - page.pmc_width;
    count = page.offset + (static_cast<std::int64_t>(value << spare_bits) >> spare_bits);
    compiler_fence();
    return page.lock == lock;
}

}  // namespace cpc::bind
