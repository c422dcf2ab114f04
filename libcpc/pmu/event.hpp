#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace cpc {

/// An event's name, translated for perf_event_open.
struct EventSpec {
    std::string name;
    std::uint32_t type = 0;
    std::uint64_t config = 0;
    std::uint64_t config1 = 0;
    bool exclude_user = false;
    bool exclude_kernel = false;
    /// True if the event needs one of the CPU's hardware counters.
    bool hardware = false;
    /// Why this machine cannot count the event. Empty if it can.
    std::string absent;
    /// On Intel's hybrid CPUs, the kind of core whose code `config` is.
    std::string_view core_kind = "performance";
};

/// Takes a generic, cache, software, PAPI or native name, a raw code or "tsc", with an optional :u or :k.
/// Throws Error for a name that means nothing. `sysfs` is the folder that stands for /sys.
EventSpec resolve_event(const std::string& name, const std::string& sysfs = "/sys");

/// True for "tsc", "cpu-clock" and "task-clock".
bool is_clock(const EventSpec& event);

/// True for a word such as "r1a8" or "r0x1a8".
bool is_raw_code(const std::string& word);

/// Whether two spellings count the same thing: "cycles" and "cpu-cycles:uk", but not "cycles:u".
bool same_event(const EventSpec& first, const EventSpec& second);

perf_event_attr attributes_of(const EventSpec& event);

}  // namespace cpc
