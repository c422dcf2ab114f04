#include "pmu/event.hpp"

#include <perfmon/pfmlib.h>

#include <mutex>

#include "base/count.hpp"
#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"

// libpfm4's copy of the kernel's header would clash with the real one.
#define __PERFMON_PERF_EVENT_H__  // NOLINT(bugprone-reserved-identifier)
#include <perfmon/pfmlib_perf_event.h>

namespace cpc {
namespace {

EventSpec resolve_tsc(const std::string& sysfs) {
    EventSpec event{.name = "tsc"};
    // The msr PMU's type is given out at boot. Its event 0 is the TSC.
    const auto type = parse_count(read_text(sysfs + "/bus/event_source/devices/msr/type").value_or(""));
    event.type = static_cast<std::uint32_t>(type.value_or(0));
    if (!type) {
        event.absent = "this machine has no msr PMU";
    }
    return event;
}

}  // namespace

EventSpec resolve_event(const std::string& name, const std::string& sysfs) {
    if (name == "tsc") {
        return resolve_tsc(sysfs);
    }
    // libpfm4 takes no locks of its own.
    static std::mutex libpfm;
    const std::lock_guard lock(libpfm);
    pfm_initialize();
    perf_event_attr attributes{};
    pfm_perf_encode_arg_t encoding{.attr = &attributes, .size = sizeof(encoding)};
    const int result =
        pfm_get_os_event_encoding(name.c_str(), PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &encoding);
    if (result != PFM_SUCCESS) {
        throw Error("count " + quote(name), std::string("unknown event: ") + pfm_strerror(result), 0,
                    "Name events as perf does, such as cycles, instructions or page-faults.");
    }
    return {.name = name,
            .type = attributes.type,
            .config = attributes.config,
            .config1 = attributes.config1,
            .exclude_user = attributes.exclude_user != 0,
            .exclude_kernel = attributes.exclude_kernel != 0,
            .hardware = attributes.type != PERF_TYPE_SOFTWARE};
}

perf_event_attr attributes_of(const EventSpec& event) {
    perf_event_attr attributes{};
    attributes.size = sizeof(attributes);
    attributes.type = event.type;
    attributes.config = event.config;
    attributes.config1 = event.config1;
    attributes.exclude_user = event.exclude_user;
    attributes.exclude_kernel = event.exclude_kernel;
    attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    return attributes;
}

}  // namespace cpc
