#include "selftest/loads.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "pmu/known_loops.hpp"
#include "pmu/ticks.hpp"

namespace cpc::client::selftest {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t instructions = 400'000'000;
constexpr std::uint64_t branches = 10'000'000;
constexpr std::uint64_t cache_misses = 500'000;
constexpr std::uint64_t pages = 5000;

/// The daemon works its tsc out from time, and this reads the register.
Range tick_load() {
    const TickRate rate;
    const std::uint64_t start = read_tsc();
    const Range time = spin_briefly();
    return {rate.ticks_in(static_cast<std::uint64_t>(time.least)),
            read_tsc() - start + rate.ticks_in(20'000'000)};
}

/// Interrupts and switches add some in kernel mode, and on a busy host many.
Range instruction_load() {
    run_instructions(instructions);
    return {instructions, instructions + instructions / 10};
}

/// The widest CPUs complete about ten instructions in a cycle, and an emulator takes many cycles for one.
Range cycle_load() {
    run_instructions(instructions);
    return {instructions / 16, instructions * 16};
}

Range branch_load() {
    run_random_branches(branches);
    return {branches * 4 / 10, branches * 6 / 10};
}

/// Some CPUs count the fetch of the neighbouring line too, or the flush.
Range cache_load() {
    run_cache_misses(cache_misses);
    return {cache_misses * 9 / 10, cache_misses * 4};
}

Range fault_load() {
    const std::size_t page = getpagesize();
    void* memory = mmap(nullptr, pages * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
        throw Error::from_errno("map memory");
    }
    madvise(memory, pages * page, MADV_NOHUGEPAGE);
    for (std::size_t index = 0; index < pages; ++index) {
        static_cast<volatile char*>(memory)[index * page] = 1;
    }
    munmap(memory, pages * page);
    return {pages, pages + pages / 50};
}

}  // namespace

Range spin_briefly() {
    constexpr Duration length = 300ms;
    const Duration start = read_clock(CLOCK_MONOTONIC);
    for (const Duration end = read_clock(CLOCK_THREAD_CPUTIME_ID) + length;
         read_clock(CLOCK_THREAD_CPUTIME_ID) < end;) {
        run_instructions(100'000);
    }
    // The kernel's clock for a thread may leave out interrupts and stolen time.
    return {Count((length * 99 / 100).count()), Count((read_clock(CLOCK_MONOTONIC) - start + 20ms).count())};
}

const std::vector<Load>& known_loads() {
    static const std::vector<Load> loads = {
        {"cpu-time", spin_briefly, 0.01, 5'000'000}, {"tsc", tick_load, 0.01, 15'000'000},
        {"page-faults", fault_load, 0, 50},          {"instructions", instruction_load, 0.01, 0},
        {"cycles", cycle_load, 0.02, 2'000'000},     {"branch-misses", branch_load, 0.02, 0},
        {"cache-misses", cache_load, 0.05, 20'000},
    };
    return loads;
}

}  // namespace cpc::client::selftest
