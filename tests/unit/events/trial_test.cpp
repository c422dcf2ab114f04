#include "pmu/trial.hpp"

#include <catch2/catch.hpp>
#include <cerrno>

using namespace cpc;

namespace {

TrialRun run_of(std::uint64_t value, std::uint64_t running_ns = 1'000'000) {
    return {.reading = PerfReading{value, 1'000'000, running_ns}};
}

Trial::Result judged(const char* name, const TrialRun& run, const TrialRun& cycles = run_of(3'000'000)) {
    return judge_trial(resolve_event(name), run, cycles).result;
}

}  // namespace

TEST_CASE("an event counts only if it has run") {
    CHECK(judged("cycles", run_of(3'000'000)) == Trial::counts);
    CHECK(judged("cache-misses", run_of(1)) == Trial::counts);
    CHECK(judged("cache-misses", run_of(0, 0)) == Trial::never_ran);
    CHECK(judged("cache-misses", {}) == Trial::never_ran);
}

TEST_CASE("zero is wrong only for an event that the loop must cause") {
    for (const char* name : {"cache-misses", "branch-misses:u", "LLC-load-misses"}) {
        CHECK(judged(name, run_of(0)) == Trial::implausible);
    }
    for (const char* name :
         {"cache-misses:k", "r1a8", "iTLB-load-misses", "stalled-cycles-backend", "page-faults"}) {
        CHECK(judged(name, run_of(0)) == Trial::counts);
    }
}

TEST_CASE("being refused is not the same as finding no PMU") {
    CHECK(judged("cycles", {.error = ENOENT}) == Trial::unsupported);
    CHECK(judged("cycles", {.error = EACCES}) == Trial::denied);
    CHECK(judged("cycles", {.error = EPERM}) == Trial::denied);
    CHECK(judged("cycles", {.error = EMFILE}) == Trial::denied);
}

TEST_CASE("a PMU that runs without counting cycles is trusted with no hardware event") {
    CHECK(judged("cycles", run_of(3), run_of(3)) == Trial::implausible);
    CHECK(judged("cache-misses", run_of(0), run_of(3)) == Trial::implausible);
    CHECK(judged("instructions", run_of(3)) == Trial::implausible);
    CHECK(judged("page-faults", run_of(0), run_of(3)) == Trial::counts);
}
