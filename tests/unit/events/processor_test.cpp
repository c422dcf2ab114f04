#include "pmu/processor.hpp"

#include <catch2/catch.hpp>
#include <filesystem>
#include <fstream>

using namespace cpc;

TEST_CASE("cache-misses is given each maker's meaning, with the PMU's code") {
    std::string root = std::filesystem::temp_directory_path() / "cpc-cpu-XXXXXX";
    REQUIRE(mkdtemp(root.data()) != nullptr);
    const auto declare = [&](const std::string& path, const char* text) {
        std::filesystem::create_directories(std::filesystem::path(root + path).parent_path());
        std::ofstream(root + path) << text << '\n';
    };
    const auto meaning = [&](const char* event, const char* cpuinfo) {
        declare("/cpuinfo", cpuinfo);
        return meaning_of(resolve_event(event), read_processor(root + "/cpuinfo"), root);
    };
    const char* intel =
        "vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 85\nmodel name\t: Xeon\n\nmodel\t: 1";
    CHECK(meaning("cache-misses:u", "vendor_id\t: AuthenticAMD") == "Misses of the level 2 cache");
    CHECK(meaning("cache-references", "CPU implementer\t: 0x41") == "Accesses to the level 1 data cache");
    declare("/bus/event_source/devices/cpu/events/cache-misses", "event=0x2e,umask=0x41");
    declare("/bus/event_source/devices/cpu/events/cpu-cycles", "event=0x3c");
    CHECK(meaning("cache-misses", intel) == "Misses of the last-level cache (cpu: event=0x2e,umask=0x41)");
    CHECK(meaning("cycles", intel).ends_with("(cpu: event=0x3c)"));
    CHECK(meaning("page-faults", intel).empty());
    CHECK(read_processor(root + "/cpuinfo").model == "Xeon, family 6, model 85");
    std::filesystem::remove_all(root);
}
