#include "pmu/native_events.hpp"

#include <perfmon/pfmlib.h>

#include <cstring>
#include <mutex>

// libpfm4's copy of the kernel's header would clash with the real one.
#define __PERFMON_PERF_EVENT_H__  // NOLINT(bugprone-reserved-identifier)
#include <perfmon/pfmlib_perf_event.h>

namespace cpc {
namespace {

/// Locks and initialises libpfm4, which is not thread-safe.
std::unique_lock<std::mutex> lock_libpfm() {
    static std::mutex mutex;
    std::unique_lock lock(mutex);
    // If initialisation fails, later calls of libpfm4 return the error.
    pfm_initialize();
    return lock;
}

pfm_pmu_info_t pmu_info(pfm_pmu_t pmu) {
    pfm_pmu_info_t info{.size = sizeof(info)};
    pfm_get_pmu_info(pmu, &info);
    return info;
}

pfm_event_info_t event_info(int index) {
    pfm_event_info_t info{.size = sizeof(info)};
    pfm_get_event_info(index, PFM_OS_NONE, &info);
    return info;
}

std::string fault_text(int result) {
    switch (result) {
        case PFM_ERR_NOTFOUND:
            return "unknown event";
        case PFM_ERR_ATTR:
            return "unknown mask or modifier";
        case PFM_ERR_UMASK:
            return "the event needs a mask, as in EVENT:MASK";
        default:
            return pfm_strerror(result);
    }
}

NativeEncoding encode(const std::string& name, int modes) {
    perf_event_attr attributes{};
    pfm_perf_encode_arg_t encoding{.attr = &attributes, .size = sizeof(encoding)};
    // PFM_OS_PERF_EVENT_EXT would also take modifiers for sampling, which mean nothing to a count.
    const int result = pfm_get_os_event_encoding(name.c_str(), modes, PFM_OS_PERF_EVENT, &encoding);
    if (result != PFM_SUCCESS) {
        return {.fault = fault_text(result),
                .misspelt = result == PFM_ERR_NOTFOUND || result == PFM_ERR_ATTR};
    }
    const pfm_pmu_info_t pmu = pmu_info(event_info(encoding.idx).pmu);
    if (pmu.type == PFM_PMU_TYPE_UNCORE) {
        return {.fault = "it counts for a whole package, so it cannot be booked to a thread"};
    }
    if (attributes.type == PERF_TYPE_TRACEPOINT) {
        return {.fault = "it is a tracepoint, not a counter"};
    }
    if (attributes.exclude_host != 0) {
        return {.fault = "counting only in virtual machines is not supported"};
    }
    if (attributes.exclude_user != 0 && attributes.exclude_kernel != 0) {
        return {.fault = "it leaves out both user and kernel mode"};
    }
    return {
        .event = {.name = name,
                  .type = attributes.type,
                  .config = attributes.config,
                  .config1 = attributes.config1,
                  .exclude_user = attributes.exclude_user != 0,
                  .exclude_kernel = attributes.exclude_kernel != 0,
                  .hardware = attributes.type != PERF_TYPE_SOFTWARE,
                  .core_kind = std::strstr(pmu.desc, "E-Core") != nullptr ? "efficiency" : "performance"}};
}

void add_with_masks(std::vector<NativeEvent>& events, const std::string& prefix, int index) {
    const auto add = [&](const std::string& name, const std::string& description) {
        if (encode(name, PFM_PLM0 | PFM_PLM3).fault.empty()) {
            events.push_back({name, description});
        }
    };
    const pfm_event_info_t event = event_info(index);
    add(prefix + event.name, event.desc);
    for (int i = 0; i < event.nattrs; ++i) {
        pfm_event_attr_info_t mask{.size = sizeof(mask)};
        if (pfm_get_event_attr_info(index, i, PFM_OS_NONE, &mask) == PFM_SUCCESS &&
            mask.type == PFM_ATTR_UMASK) {
            add(prefix + event.name + ":" + mask.name, mask.desc);
        }
    }
}

}  // namespace

NativeEncoding encode_native_event(const std::string& name, bool user, bool kernel) {
    // libpfm4 would stop at a comma or a NUL, and encode only the text before it.
    if (name.find_first_of(std::string_view(",\0", 2)) != std::string::npos) {
        return {.fault = fault_text(PFM_ERR_NOTFOUND), .misspelt = true};
    }
    const auto lock = lock_libpfm();
    return encode(name, (user ? PFM_PLM3 : 0) | (kernel ? PFM_PLM0 : 0));
}

std::vector<NativeEvent> native_events() {
    const auto lock = lock_libpfm();
    std::vector<NativeEvent> events;
    for (int pmu = PFM_PMU_NONE; pmu < PFM_PMU_MAX; ++pmu) {
        const pfm_pmu_info_t info = pmu_info(static_cast<pfm_pmu_t>(pmu));
        if (info.is_present == 0 || info.type != PFM_PMU_TYPE_CORE) {
            continue;
        }
        // libpfm4 looks for a name without a prefix in the first PMU, so the others need theirs.
        const std::string prefix = events.empty() ? "" : std::string(info.name) + "::";
        for (int index = info.first_event; index != -1; index = pfm_get_event_next(index)) {
            add_with_masks(events, prefix, index);
        }
    }
    return events;
}

}  // namespace cpc
