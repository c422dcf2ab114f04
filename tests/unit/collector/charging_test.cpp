#include <catch2/catch.hpp>
#include <random>

#include "bpf/sharing.h"
#include "fake_host.hpp"

using namespace cpc;

namespace {

std::vector<EventSpec> events_named(const std::vector<std::string>& names) {
    std::vector<EventSpec> events(names.size());
    std::transform(names.begin(), names.end(), events.begin(),
                   [](const std::string& name) { return resolve_event(name); });
    return events;
}

}  // namespace

TEST_CASE("two siblings' charges add up to the time for which their core was busy") {
    std::mt19937_64 random(Catch::rngSeed());
    struct Sibling {
        __u64 word = 0, since_ns = 0, other_busy_ns = 0, charged_ns = 0;
        std::uint64_t expected_ns = 0;
    };
    std::array<Sibling, 2> core;
    std::uint64_t now_ns = 1ULL << 60;
    std::uint64_t core_busy_ns = 0;
    const auto switch_to = [&](std::size_t cpu, bool busy) {
        Sibling& own = core.at(cpu);
        const __u64 other_ns = cpc_busy_ns(core.at(1 - cpu).word, now_ns);
        own.charged_ns += (own.word & 1) * cpc_share_ns(now_ns - own.since_ns, other_ns - own.other_busy_ns);
        own.other_busy_ns = other_ns;
        own.since_ns = now_ns;
        own.word = cpc_busy_word(own.word, busy, now_ns);
    };
    for (int step = 0; step < 100'000; ++step) {
        switch_to(random() % 2, random() % 3 != 0);
        const std::uint64_t span_ns = 2 * (random() % 10'000);
        const auto busy = (core[0].word & 1) + (core[1].word & 1);
        now_ns += span_ns;
        core_busy_ns += busy != 0 ? span_ns : 0;
        for (Sibling& each : core) {
            each.expected_ns += (each.word & 1) != 0 ? span_ns / busy : 0;
        }
    }
    switch_to(0, false);
    switch_to(1, false);
    CHECK(core[0].charged_ns == core[0].expected_ns);
    CHECK(core[0].charged_ns + core[1].charged_ns == core_busy_ns);
}

TEST_CASE("more siblings are taken to have been busy as evenly as they could") {
    CHECK(cpc_share_ns(0, 0) == 0);
    CHECK(cpc_share_ns(1200, 3 * 1200ULL) == 300);
    CHECK(cpc_share_ns(1200, 7 * 1200ULL) == 150);
    // Half the time with one other, and half with two.
    CHECK(cpc_share_ns(1200, 1800) == 600 / 2 + 600 / 3);
}

TEST_CASE("a share of a count neither wraps nor drifts, however long the slice") {
    const std::uint64_t slice_ns = 3ULL << GENERATE(4, 29, 31, 42, 43, 53, 60);
    CHECK(cpc_part_of(UINT64_MAX, cpc_fraction(slice_ns, slice_ns)) == UINT64_MAX);
    CHECK(static_cast<double>(cpc_part_of(UINT64_MAX, cpc_fraction(slice_ns / 3 * 2, slice_ns))) ==
          Approx(0x1p64 * 2 / 3).epsilon(1e-6));
    CHECK(cpc_weigh(10'000'000'000'000'000'005U, 600'000) == 6'000'000'000'000'000'003U);
}

TEST_CASE("the code for siblings and weights is loaded only where they can make a difference") {
    FakeHost host("0-7", "0-1");
    host.declare("devices/system/cpu/present", "0-1");
    CHECK_FALSE(cores_are_uneven({{"efficiency", 1}}, host.sysfs));
    CHECK(cores_are_uneven({{"efficiency", 0.6}}, host.sysfs));
    CHECK_THROWS_WITH(cores_are_uneven({{"eficiency", 0.6}}, host.sysfs), Catch::Contains("\"efficiency\""));
    host.declare("devices/system/cpu/present", "0-3");
    CHECK(cores_are_uneven({}, host.sysfs));
    host.declare("devices/system/cpu/smt/control", "forceoff");
    CHECK_FALSE(cores_are_uneven({}, host.sysfs));
    host.declare("devices/system/cpu/cpu0/topology/thread_siblings_list", "0-1");
    CHECK(cores_are_uneven({}, host.sysfs));
}

TEST_CASE("events that measure time get a charged column") {
    auto events = events_named({"ref-cycles", "instructions", "cycles:u", "page-faults", "cpu-clock"});
    events[0].absent = "no such counter";
    cpc_plan plan{};
    plan_charging(events, plan);
    CHECK(charged_columns(events, plan) ==
          ColumnMap{cpu_time_column, builtin_columns + 2, builtin_columns + 4});
}
