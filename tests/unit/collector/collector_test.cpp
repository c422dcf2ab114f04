#include <sys/resource.h>

#include <catch2/catch.hpp>

#include "bpf/scaling.h"
#include "collector/bpf_errors.hpp"
#include "fake_host.hpp"

using namespace cpc;
using Catch::Contains;

namespace {

using Names = std::vector<std::string>;

constexpr std::uint64_t second_ns = 1'000'000'000;
constexpr std::size_t first = builtin_columns;

std::vector<EventSpec> choose(FakeHost& host, const std::optional<Names>& names = std::nullopt) {
    return choose_events(host, names, read_topology(host.sysfs), host.sysfs);
}

Names counted(const std::vector<EventSpec>& events) {
    Names names;
    for (const EventSpec& event : events) {
        if (event.absent.empty()) {
            names.push_back(event.name);
        }
    }
    return names;
}

struct Counting {
    Counting(FakeHost& host, const Names& names, const CpuSet& excluded = {})
        : cores(host, host, choose(host, names), host.sysfs, excluded) {
        cut();
    }
    std::map<std::uint32_t, CoreReading> cut() {
        std::map<std::uint32_t, CoreReading> readings;
        for (const CoreReading& reading : cores.flush(++epoch)) {
            readings[raw(reading.cpu)] = reading;
        }
        return readings;
    }

    Cores cores;
    std::uint64_t epoch = 0;
};

}  // namespace

TEST_CASE("the default set leaves two counters free, dropping cache-references first") {
    FakeHost host("0", "0");
    host.counters = 6;
    CHECK(counted(choose(host)) == Names{"cycles", "instructions", "cache-misses", "cache-references"});
    host.counters = 5;
    CHECK(counted(choose(host)) == Names{"cycles", "instructions", "cache-misses"});
    CHECK_THAT(choose(host)[3].absent, Contains("two counters"));
    host.counters = 3;
    CHECK(counted(choose(host)) == Names{"cycles", "instructions"});
    CHECK(counted(choose(host, Names{"cycles", "cache-misses", "cache-references"})).size() == 3);
}

TEST_CASE("with more events than counters, cycles and instructions stay together") {
    FakeHost host("0", "0");
    const Names names = {"branches", "instructions", "cycles", "cache-misses", "page-faults"};
    const auto place = [&](unsigned counters) {
        host.counters = counters;
        return place_events(host, choose(host, names), read_topology(host.sysfs)[0]);
    };
    using enum Placement;
    CHECK(place(4) == std::vector{pinned, pinned, pinned, pinned, pinned});
    CHECK(place(3) == std::vector{shared, pinned, pinned, shared, pinned});
    CHECK(place(2) == std::vector{shared, with_cycles, shared, shared, pinned});
    const Counting counting(host, names);
    CHECK(host.installed(0, 1).group_fd >= 0);
}

TEST_CASE("scaling makes up for the time off the counter, however often it is read") {
    // Three counts a nanosecond, on the counter for one 4 ms turn in three.
    for (const std::uint64_t slice_ns : {10'000ULL, 1'000'000ULL, 4'000'000ULL}) {
        __u64 owed_ns = 0;
        std::uint64_t estimate = 0;
        for (std::uint64_t time_ns = 0; time_ns < 1'200'000'000; time_ns += slice_ns) {
            const bool on = time_ns / 4'000'000 % 3 == 2;
            owed_ns += on ? 0 : slice_ns;
            estimate += cpc_scale(on ? 3 * slice_ns : 0, on ? slice_ns : 0, &owed_ns);
        }
        CHECK(static_cast<double>(estimate) == Approx(3.6e9).epsilon(1e-4));
    }
    __u64 owed_ns = 1000;
    CHECK(cpc_scale(1ULL << 60, 1000, &owed_ns) == 1ULL << 61);
}

TEST_CASE("a virtual PMU that does not count is found at the start, and tsc stands in") {
    FakeHost host("0", "0");
    host.declare("bus/event_source/devices/msr/type", "9");
    host.declare("bus/event_source/devices/msr/events/tsc", "event=0x00");
    host.honest = false;
    CHECK(counted(choose(host)) == Names{"tsc"});
    CHECK_THAT(choose(host)[0].absent, Contains("virtual PMU"));
}

TEST_CASE("a PMU that stops counting later has that time marked as missed, and is given up") {
    FakeHost host("0-1", "0-1");
    Counting counting(host, {"cycles", "page-faults"});
    host.run(0, 2 * second_ns, 600);
    host.run(1, 2 * second_ns, 4 * second_ns);
    CHECK(counting.cores.maintain());
    auto cut = counting.cut();
    CHECK(cut[0].missed_ns[first] == 2 * second_ns);
    CHECK_THAT(cut[0].not_counting[first].reason, Contains("virtual PMU"));
    CHECK(cut[0].missed_ns[first + 1] == 0);
    CHECK(cut[1].missed_ns[first] == 0);
    CHECK(host.taken(Cpu{0}) == 0);
}

TEST_CASE("a thread that is busy and retires next to nothing does not condemn the PMU") {
    FakeHost host("0", "0");
    Counting counting(host, {"instructions"});
    host.flush_gain = 900;
    host.run(0, 2 * second_ns, 600);
    CHECK_FALSE(counting.cores.maintain());
    CHECK(counting.cut()[0].missed_ns[first] == 0);
    CHECK(host.taken(Cpu{0}) == 1);
}

TEST_CASE("a counter that restarts from 2^47 has that slice missed, and is opened again") {
    FakeHost host("0", "0");
    Counting counting(host, {"cycles"});
    host.run(0, 1000, 3000);
    host.run(0, 10 * second_ns, 1ULL << 47);
    const int opens = host.opens;
    counting.cores.maintain();
    CHECK(host.opens > opens);
    host.run(0, 1000, 3000);
    const CoreReading reading = counting.cut()[0];
    CHECK(reading.total[first] == 6000);
    CHECK(reading.missed_ns[first] == 10 * second_ns);
    CHECK_THAT(reading.not_counting[first].reason, Contains("impossible"));
}

TEST_CASE("no real gain is taken for impossible") {
    CHECK(cpc_is_possible(7 * 3600 * second_ns, 3600 * second_ns, 1));
    CHECK(cpc_is_possible(512 * 6 * second_ns, second_ns, 0));
    // A virtual CPU stalls for 200 ms between the clock and the counter.
    CHECK(cpc_is_possible(600'000'000, 1000, 1));
    CHECK_FALSE(cpc_is_possible(1ULL << 47, 30 * second_ns, 0));
    CHECK_FALSE(cpc_is_possible(0 - 5ULL, 3600 * second_ns, 0));
}

TEST_CASE("ticks are worked out from a slice of any length to within a ten-millionth") {
    const std::uint64_t time_ns = GENERATE(1000ULL, 20'000'001ULL, 30 * 86400 * second_ns);
    const double ticks = 2.5961 * static_cast<double>(time_ns);
    CHECK(static_cast<double>(cpc_ticks_in(time_ns, static_cast<std::uint64_t>(2.5961 * 0x1p32))) ==
          Approx(ticks).epsilon(1e-7).margin(0.5));
}

TEST_CASE("the counters are opened again after a suspend, once") {
    FakeHost host("0-1", "0-1");
    Counting counting(host, {"cycles"});
    const int opens = host.opens;
    CHECK_FALSE(counting.cores.maintain());
    host.suspended = std::chrono::seconds(5);
    CHECK(counting.cores.maintain());
    CHECK(host.opens >= opens + 2);
    CHECK_FALSE(counting.cores.maintain());
}

TEST_CASE("an event that a hypervisor filters is unavailable, not zero") {
    FakeHost host("0-1", "0-1");
    host.filtered = {PERF_COUNT_HW_CACHE_MISSES, 0x1a8};
    const Names names = {"cycles", "cache-misses", "r1a8"};
    CHECK_THAT(choose(host, names)[1].absent, Contains("hypervisor filters"));

    // No loop is known to cause a raw code, so it is missed until some CPU counts one.
    Counting counting(host, names);
    host.run(0, 100, 7);
    CoreReading reading = counting.cut()[0];
    CHECK(reading.missed_ns[first] == 0);
    CHECK(reading.missed_ns[first + 1] == 100);
    CHECK(reading.missed_ns[first + 2] == 100);
    CHECK_THAT(reading.not_counting[first + 2].reason, Contains("filtering"));
    host.filtered = {PERF_COUNT_HW_CACHE_MISSES};
    host.run(0, 100, 0);
    host.run(1, 100, 1);
    CHECK(counting.cut()[0].missed_ns[first + 2] == 100);
}

TEST_CASE("guests keep the counters, and their time is missing from hardware events alone") {
    FakeHost host("0", "0");
    Counting counting(host, {"cycles", "page-faults"});
    CHECK(host.installed(0, 0).attributes.exclude_guest == 1);
    CHECK(host.installed(0, 1).attributes.exclude_guest == 0);
    host.cpu(Cpu{0}).sums.guest_ns = 40;
    const CoreReading reading = counting.cut()[0];
    CHECK((reading.guest_ns[first] == 40 && reading.guest_ns[first + 1] == 0));
}

TEST_CASE("a built-in quantity is missed for as long as the kernel cannot give it") {
    FakeHost host("0", "0");
    host.absent = steal_column;
    Counting counting(host, {});
    host.run(0, 100, 0);
    CHECK(counting.cut()[0].not_counting[steal_column].reason == "not here");
    host.absent.reset();
    host.run(0, 50, 0);
    const CoreReading reading = counting.cut()[0];
    CHECK((reading.missed_ns[steal_column] == 100 && reading.missed_ns[wait_column] == 0));
}

TEST_CASE("a program that is too complex is told from a map that is too large") {
    note_libbpf_warning("libbpf: map 'slots': failed to create: Argument list too long(-7)");
    CHECK_THROWS_WITH(check_bpf(-E2BIG, "load"), Contains("max-threads"));
    note_libbpf_warning("libbpf: prog 'cpc_switch': BPF program load failed: Argument list too long");
    CHECK_THROWS_WITH(check_bpf(-E2BIG, "load"), Contains("verifier") && !Contains("max-threads"));
}

TEST_CASE("a counter that dies on one CPU is missed there until it can be had again") {
    FakeHost host("0-1", "0-1");
    Counting counting(host, {"cycles"});
    host.installed(1, 0).holds = false;
    host.counters = 0;
    host.run(0, 100, 7);
    host.run(1, 100, 7);
    CHECK(counting.cores.maintain());
    auto cut = counting.cut();
    CHECK(cut[0].missed_ns[first] == 0);
    CHECK(cut[1].missed_ns[first] == 100);
    CHECK_THAT(cut[1].not_counting[first].reason, Contains("other perf users"));

    host.counters = 1;
    counting.cores.maintain();
    counting.cores.maintain();
    host.run(1, 100, 7);
    cut = counting.cut();
    CHECK(cut[1].missed_ns[first] == 100);
    CHECK(cut[1].total[first] == 7);
}

TEST_CASE("a pause frees every counter, and its time is told apart from a fault") {
    FakeHost host("0", "0");
    Counting counting(host, {"cycles", "instructions"});
    CHECK(host.taken(Cpu{0}) == 2);
    counting.cores.set_paused(true);
    counting.cores.maintain();
    CHECK(host.taken(Cpu{0}) == 0);
    host.run(0, 100, 7);
    counting.cores.set_paused(false);
    CHECK(counting.cut()[0].not_counting[first].paused);
    host.run(0, 10, 7);
    const CoreReading after = counting.cut()[0];
    CHECK((after.total[first] == 7 && after.missed_ns[first] == 100 && !after.not_counting[first].paused));
}

TEST_CASE("each kind of core gets its own PMU") {
    FakeHost host("0-3", "0-3");
    host.declare("bus/event_source/devices/cpu_core/cpus", "0-1");
    host.declare("bus/event_source/devices/cpu_core/type", "4");
    host.declare("bus/event_source/devices/cpu_atom/cpus", "2-3");
    host.declare("bus/event_source/devices/cpu_atom/type", "10");
    Counting counting(host, {"instructions", "rc4", "page-faults", "r1a8"});
    CHECK(counting.cores.topology()[1].kind == "performance");
    CHECK(counting.cores.topology()[2].kind == "efficiency");
    CHECK(host.installed(1, 0).attributes.config == 0x4'0000'0001);
    CHECK(host.installed(2, 0).attributes.config == 0xa'0000'0001);
    CHECK(host.installed(2, 1).attributes.type == 10);
    CHECK(host.installed(2, 2).attributes.config == PERF_COUNT_SW_PAGE_FAULTS);

    // Unlike that of branches, this code means something else on an efficiency core.
    host.run(1, 100, 7);
    host.run(2, 100, 7);
    auto cut = counting.cut();
    CHECK((cut[1].total[first + 3] == 7 && cut[2].missed_ns[first + 3] == 100));
    CHECK_THAT(cut[2].not_counting[first + 3].reason, Contains("another kind of core"));
}

TEST_CASE("CPUs 0,2-3 of 0-31 are counted, and one that goes and returns goes on from its total") {
    FakeHost host("0-31", "0,2-3");
    Counting counting(host, {"cycles"});
    host.run(2, 100, 50);
    CHECK(counting.cut().size() == 3);
    host.set_online("0,3");
    CHECK(counting.cut().at(2).total[first] == 50);
    CHECK(counting.cores.maintain());
    CHECK(!counting.cut().contains(2));
    host.set_online("0-3");
    CHECK(counting.cores.maintain());
    counting.cut();
    host.run(1, 100, 5);
    host.run(2, 100, 5);
    auto cut = counting.cut();
    CHECK(cut[1].total[first] == 5);
    CHECK(cut[2].total[first] == 55);
}

TEST_CASE("counting resumes after a suspend, in which CPUs go and return unseen") {
    FakeHost host("0-1", "0-1");
    Counting counting(host, {"cycles"});
    host.set_online("0");
    host.set_online("0-1");
    host.run(1, 100, 5);
    counting.cores.maintain();
    host.run(1, 100, 5);
    const CoreReading after = counting.cut()[1];
    CHECK((after.total[first] == 5 && after.missed_ns[first] == 100));
}

TEST_CASE("an excluded CPU gets no counter and no interrupt") {
    FakeHost host("0-3", "0-3");
    Counting counting(host, {"cycles"}, parse_cpu_list("2-3"));
    counting.cores.maintain();
    counting.cores.set_paused(true);
    CHECK(counting.cut().size() == 2);
    CHECK(format_cpu_list(host.touched) == "0-1");
}

TEST_CASE("512 CPUs are counted, or the number of descriptors that they need is named") {
    FakeHost host("0-511", "0-511");
    const Names names = {"cycles", "instructions", "cache-misses", "cache-references"};
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = 1024;
    setrlimit(RLIMIT_NOFILE, &limit);
    CHECK_THROWS_WITH(Counting(host, names), Contains("2304 descriptors") && Contains("LimitNOFILE"));
    limit.rlim_cur = 2304;
    REQUIRE(setrlimit(RLIMIT_NOFILE, &limit) == 0);
    Counting counting(host, names);
    host.run(511, 100, 9);
    auto cut = counting.cut();
    CHECK(cut.size() == 512);
    CHECK(cut[511].total[first + 3] == 9);
}

TEST_CASE("a list of CPUs is read as the kernel writes it") {
    CHECK(format_cpu_list(parse_cpu_list("7, 0,2-4,3")) == "0,2-4,7");
    for (const char* text : {"3-1", "1,,2", "a", "1-2-3", "0-99999999"}) {
        CHECK_THROWS_WITH(parse_cpu_list(text), Contains("not a list of CPUs"));
    }
}
