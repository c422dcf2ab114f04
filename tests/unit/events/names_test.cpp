#include <catch2/catch.hpp>
#include <cstdio>
#include <map>
#include <sstream>

#include "base/error.hpp"
#include "pmu/catalogue.hpp"
#include "pmu/portable_events.hpp"

using namespace cpc;
using Catch::Contains;

namespace {

/// The fields of the first perf_event_attr that perf builds for `name`. It leaves out those that are zero.
std::map<std::string, std::uint64_t> as_perf_has_it(const std::string& name) {
    FILE* perf = popen(("perf stat -vv -e " + name + " true 2>&1").c_str(), "r");
    REQUIRE(perf != nullptr);
    std::map<std::string, std::uint64_t> fields;
    int attributes = 0;
    for (char line[512]; std::fgets(line, sizeof line, perf) != nullptr;) {
        std::string key;
        std::string value;
        std::istringstream(line) >> key >> value;
        attributes += key == "perf_event_attr:" ? 1 : 0;
        if (attributes == 1 && line[0] == ' ') {
            fields.emplace(key, std::strtoull(value.c_str(), nullptr, 0));
        }
    }
    pclose(perf);
    REQUIRE(attributes > 0);
    return fields;
}

void check_against_perf(const std::string& name) {
    CAPTURE(name);
    auto perf = as_perf_has_it(name);
    const perf_event_attr ours = attributes_of(resolve_event(name));
    CHECK(ours.type == perf["type"]);
    // On a hybrid CPU, perf names a PMU in the upper half.
    CHECK(ours.config == (perf["config"] & UINT32_MAX));
    CHECK(std::uint64_t{ours.exclude_user} == perf["exclude_user"]);
    CHECK(std::uint64_t{ours.exclude_kernel} == perf["exclude_kernel"]);
    CHECK(std::uint64_t{ours.exclude_hv} == perf["exclude_hv"]);
}

bool same(const std::string& first, const std::string& second) {
    return same_event(resolve_event(first), resolve_event(second));
}

/// The event select, unit mask, edge, invert and counter mask of an x86 event select register.
std::uint64_t selection(const std::string& name) {
    const EventSpec event = resolve_event(name);
    CHECK(event.type == PERF_TYPE_RAW);
    CHECK(event.hardware);
    return event.config & 0xf'ff84'ffff;
}

}  // namespace

TEST_CASE("every generic, cache and software name means what it means to perf") {
    REQUIRE(portable_events().size() == 52);
    for (const PortableEvent& event : portable_events()) {
        check_against_perf(event.name);
        for (const std::string& alias : event.aliases) {
            if (!alias.starts_with("PAPI_")) {
                check_against_perf(alias);
            }
        }
    }
    for (const char* name :
         {"l1d-read-miss", "L1-dcache", "LLC-misses", "Data-TLB-write-access", "btb-load-miss", "cycles:u",
          "cycles:k", "LLC-loads:u", "faults:k", "r1a8", "r1A8:u"}) {
        check_against_perf(name);
    }
}

TEST_CASE("spellings of one event are the same event", "[portable]") {
    CHECK(same("cycles", "cpu-cycles:uk"));
    CHECK(same("cycles", "cycles:k:u"));
    CHECK(same("r1a8", "r0x01A8"));
    CHECK(same("PAPI_tot_cyc", "cycles"));
    CHECK(same("PAPI_tot_ins:u", "instructions:u"));
    CHECK(same("PAPI_br_ins", "branches"));
    CHECK(same("PAPI_br_msp", "branch-misses"));
    CHECK(same("PAPI_l1_dcm", "L1-dcache-load-misses"));
    CHECK(same("PAPI_l1_icm", "L1-icache-load-misses"));
    CHECK(same("PAPI_l3_tcm", "LLC-load-misses"));
    CHECK(same("PAPI_tlb_dm", "dTLB-load-misses"));
    CHECK(same("PAPI_tlb_im", "iTLB-load-misses"));
    CHECK_FALSE(same("cycles", "cycles:u"));
    CHECK_FALSE(same("cycles", "cpu-clock"));
    CHECK_FALSE(same("branch-misses", "branch-load-misses"));
    CHECK(resolve_event("cpu-cycles:u").name == "cpu-cycles:u");
}

TEST_CASE("tsc is known without its PMU, and is never cycles", "[portable]") {
    const EventSpec tsc = resolve_event("tsc", "/nonexistent");
    CHECK_THAT(tsc.absent, Contains("no msr PMU"));
    CHECK_FALSE(same_event(tsc, resolve_event("cycles")));
}

TEST_CASE("a name that would count nothing, or something else, is refused", "[portable]") {
    const std::pair<std::string, const char*> refusals[] = {
        {"cylces", "Did you mean \"cycles\"?"},
        {"instrucions:u", "Did you mean \"instructions\"?"},
        {"L1-dcache-load-mises", "Did you mean \"L1-dcache-load-misses\"?"},
        {"cycles:pp", "unknown modifier \":pp\""},
        {"cycles:", "unknown modifier"},
        {"tsc:u", "cannot tell user mode from kernel mode"},
        {"task-clock:k", "cannot tell user mode from kernel mode"},
        {"r10000000000000000", "at most 64 bits"},
        {"L1-icache-stores", "cpc events"},
        {"L2-misses", "cpc events"},
        {"cycles,instructions", "unknown event"},
        {std::string("cycles\0x", 8), "\"cycles\\x00x\""},
        {"", "cpc events"},
        {":u", "cpc events"},
        {std::string(1'000'000, 'x'), "at most 255 bytes"},
    };
    for (const auto& [name, words] : refusals) {
        CHECK_THROWS_WITH(resolve_event(name), Contains(words));
    }
}

TEST_CASE("a search finds names, descriptions and whole spellings", "[portable]") {
    CHECK(event_catalogue("IDLE-cycles-front").at(0).event.name == "stalled-cycles-frontend");
    CHECK(event_catalogue("waited for storage").at(0).event.name == "major-faults");
    CHECK(event_catalogue("faults:u").at(0).description == "Page faults, in user mode");
    CHECK(event_catalogue("rffff:k").at(0).kind == "raw");
    CHECK_THROWS_WITH(event_catalogue("cylces"), Contains("Did you mean \"cycles\"?"));
}

#ifdef __x86_64__
TEST_CASE("native names have the codes of Intel's and AMD's manuals", "[.inactive]") {
    CHECK(selection("skl::LONGEST_LAT_CACHE:MISS") == 0x412e);
    CHECK(selection("skl::LSD.UOPS") == 0x01a8);
    CHECK(selection("icl::MEM_LOAD_RETIRED:L3_MISS") == 0x20d1);
    CHECK(selection("skl::UOPS_ISSUED:ANY:c=1:i") == 0x0180'010e);
    CHECK(selection("amd64_fam17h_zen2::RETIRED_INSTRUCTIONS") == 0xc0);
    CHECK(selection("amd64_fam19h_zen3::RETIRED_BRANCH_INSTRUCTIONS_MISPREDICTED") == 0xc3);
    CHECK(resolve_event("skl::LSD:UOPS:u").exclude_kernel);
    CHECK(resolve_event("skl::LSD:UOPS:k:c=1").exclude_user);
    CHECK_THROWS_WITH(resolve_event("skl::LSD:UOPS:k:c=1:u"), Contains("both user and kernel"));
    CHECK_THROWS_WITH(resolve_event("skl::MEM_LOAD_RETIRED"), Contains("needs a mask"));
}

TEST_CASE("this CPU's native names are listed with their masks, and suggested", "[.skylake]") {
    const CatalogueEntry entry = event_catalogue("mem_load_retired:l3_miss").at(0);
    CHECK(entry.event.name == "MEM_LOAD_RETIRED:L3_MISS");
    CHECK(entry.kind == "native");
    CHECK(selection(entry.event.name) == 0x20d1);
    CHECK(same("LSD:UOPS:u", "r1a8:u"));
    CHECK(event_catalogue().size() > 300);
    CHECK_THROWS_WITH(resolve_event("MEM_LOAD_RETIRED:L3_MIS"), Contains("\"MEM_LOAD_RETIRED:L3_MISS\"?"));
}
#else
TEST_CASE("native names have the codes of Arm's manual", "[.inactive]") {
    CHECK(selection("arm_n1::L1D_CACHE_REFILL") == 0x03);
    CHECK(selection("arm_n1::BR_MIS_PRED") == 0x10);
    CHECK(resolve_event("arm_n1::INST_RETIRED:u").exclude_kernel);
}
#endif
