#include "pmu/processor.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>

#include "base/file.hpp"
#include "base/text.hpp"
#include "pmu/portable_events.hpp"

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace cpc {
namespace {

/// Such as "cpu: event=0x2e,umask=0x41". The kernel names each file after one of the event's spellings.
std::string codes_of(const PortableEvent& event, const std::string& sysfs) {
    std::set<std::string> codes;
    std::error_code no_perf_events;
    for (const auto& pmu :
         std::filesystem::directory_iterator(sysfs + "/bus/event_source/devices", no_perf_events)) {
        // Only a PMU of the whole package has a cpumask.
        if (read_text(pmu.path() / "cpumask")) {
            continue;
        }
        std::vector<std::string> names = event.aliases;
        names.push_back(event.name);
        for (const std::string& name : names) {
            if (const auto code = read_text(pmu.path() / "events" / name)) {
                codes.insert(pmu.path().filename().string() + ": " + *code);
            }
        }
    }
    std::string text;
    for (const std::string& code : codes) {
        text += (text.empty() ? "" : "; ") + code;
    }
    return text;
}

}  // namespace

Processor read_processor(const std::string& cpuinfo) {
    std::map<std::string, std::string> fields;
    std::ifstream file(cpuinfo);
    for (std::string line; std::getline(file, line) && !line.empty();) {
        if (const std::size_t colon = line.find(": "); colon != std::string::npos) {
            fields[line.substr(0, std::min(colon, line.find('\t')))] = line.substr(colon + 2);
        }
    }
    if (fields.contains("CPU implementer")) {
        return {Processor::Maker::arm,
                "Arm, implementer " + fields["CPU implementer"] + ", part " + fields["CPU part"]};
    }
    if (!fields.contains("vendor_id")) {
        return {};
    }
    const std::string& vendor = fields["vendor_id"];
    return {vendor == "GenuineIntel"                               ? Processor::Maker::intel
            : vendor == "AuthenticAMD" || vendor == "HygonGenuine" ? Processor::Maker::amd
                                                                   : Processor::Maker::other,
            fields["model name"] + ", family " + fields["cpu family"] + ", model " + fields["model"]};
}

std::optional<bool> under_hypervisor() {
#ifdef __x86_64__
    // Asked once, since the instruction traps to the hypervisor.
    static const bool flagged = [] {
        unsigned unused = 0;
        unsigned features = 0;
        __get_cpuid(1, &unused, &unused, &features, &unused);
        return features >> 31 != 0;
    }();
    return flagged;
#else
    return std::nullopt;
#endif
}

std::string meaning_of(const EventSpec& event, const Processor& processor, const std::string& sysfs) {
    const auto portable = std::ranges::find_if(portable_events(), [&](const PortableEvent& each) {
        return event.hardware && each.type == event.type && each.config == event.config;
    });
    if (portable == portable_events().end()) {
        return {};
    }
    std::string text = portable->description;
    const bool misses = event.config == PERF_COUNT_HW_CACHE_MISSES;
    if (event.type == PERF_TYPE_HARDWARE && (misses || event.config == PERF_COUNT_HW_CACHE_REFERENCES)) {
        // By Maker.
        constexpr std::array levels = {"the last-level cache", "the level 2 cache", "the level 1 data cache",
                                       "a cache of unknown level"};
        text = (misses ? "Misses of " : "Accesses to ") +
               std::string(levels.at(static_cast<std::size_t>(processor.maker)));
    }
    const std::string codes = codes_of(*portable, sysfs);
    return codes.empty() ? text : text + " (" + codes + ")";
}

}  // namespace cpc
