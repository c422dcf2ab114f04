#include <sys/eventfd.h>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/file.hpp"
#include "selftest/checks.hpp"
#include "selftest/worker.hpp"

namespace cpc::client::selftest {
namespace {

/// Two threads wake each other for half a second. Returns the CPU time of a switch.
Duration take_turns(Cpu cpu) {
    const Descriptor there(eventfd(0, EFD_CLOEXEC));
    const Descriptor back(eventfd(0, EFD_CLOEXEC));
    if (!there || !back) {
        throw Error::from_errno("make an eventfd");
    }
    constexpr eventfd_t again = 1;
    constexpr eventfd_t enough = 2;
    Worker first(cpu);
    Worker second(cpu);
    const Duration start = read_clock(CLOCK_PROCESS_CPUTIME_ID);
    std::future<void> echo = second.start([&] {
        for (eventfd_t word = 0; eventfd_read(there.get(), &word) == 0 && word == again;) {
            eventfd_write(back.get(), again);
        }
    });
    std::int64_t turns = 0;
    first.run([&] {
        const Duration end = read_clock(CLOCK_MONOTONIC) + std::chrono::milliseconds(500);
        for (eventfd_t word = 0; turns == 0 || read_clock(CLOCK_MONOTONIC) < end; ++turns) {
            eventfd_write(there.get(), again);
            eventfd_read(back.get(), &word);
        }
        eventfd_write(there.get(), enough);
    });
    echo.get();
    return (read_clock(CLOCK_PROCESS_CPUTIME_ID) - start) / (2 * turns);
}

/// The time in the hook and the switches that it has timed. Zeros for those who may not see them.
std::pair<Count, Count> hook_times(DaemonView& daemon) {
    if (!daemon.absence().empty()) {
        return {};
    }
    const Document status = daemon.fresh_status();
    const Value overhead = status.root()["overhead"];
    return {overhead["timed_ns"].count().value_or(0), overhead["timed_switches"].count().value_or(0)};
}

}  // namespace

Outcomes time_switches(const CpuInfo& cpu, DaemonView& daemon) {
    Outcome whole = {"switch", cpu.kind, "in all", Style::duration};
    Outcome hook = {"switch", cpu.kind, "in the hook", Style::duration};
    const auto [ns_before, switches_before] = hook_times(daemon);
    whole.counted = take_turns(cpu.cpu).count();
    const auto [ns_after, switches_after] = hook_times(daemon);
    if (switches_after > switches_before) {
        hook.counted = (ns_after - ns_before) / (switches_after - switches_before);
    } else {
        hook.reason = daemon.absence().empty() ? "only root and group cpc may see it" : daemon.absence();
    }
    return {whole, hook};
}

}  // namespace cpc::client::selftest
