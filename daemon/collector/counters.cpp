#include "collector/counters.hpp"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <system_error>

#include "base/error.hpp"
#include "base/text.hpp"
#include "ledger/snapshot.hpp"
#include "runtime/log.hpp"

namespace cpc {

Counter open_counter(const EventSpec& event, Cpu cpu) {
    if (!event.absent.empty()) {
        return {.reason = event.absent};
    }
    perf_event_attr attributes = attributes_of(event);
    // Pinned, a counter that loses its place fails to read. Otherwise it would read as a frozen value.
    attributes.pinned = 1;
    Descriptor fd(
        static_cast<int>(syscall(SYS_perf_event_open, &attributes, -1, raw(cpu), -1, PERF_FLAG_FD_CLOEXEC)));
    if (fd) {
        return {.fd = std::move(fd)};
    }
    if (errno == EACCES || errno == EPERM) {
        throw Error::from_errno("count " + quote(event.name), "Run cpcd as root, or with CAP_SYS_ADMIN.");
    }
    const std::string cause = errno == ENOENT ? "this machine exposes no PMU that counts it"
                                              : std::generic_category().message(errno);
    return {.reason = cause + " (" + strerrorname_np(errno) + ")"};
}

std::vector<EventSpec> choose_events(const std::optional<std::vector<std::string>>& names) {
    std::vector<EventSpec> events;
    const auto find = [&](const std::string& name) {
        return std::find_if(events.begin(), events.end(),
                            [&](const EventSpec& event) { return event.name == name; });
    };
    for (const std::string& name : names.value_or(
             std::vector<std::string>{"cycles", "instructions", "cache-misses", "cache-references"})) {
        if (std::count(builtin_names.begin(), builtin_names.end(), name) == 0 && find(name) == events.end()) {
            events.push_back(resolve_event(name));
        }
    }
    if (events.size() > max_events) {
        throw Error("count " + std::to_string(events.size()) + " events",
                    "the limit is " + std::to_string(max_events), 0, "Shorten the list of events.");
    }
    const Cpu here{static_cast<std::uint32_t>(sched_getcpu())};
    for (EventSpec& event : events) {
        event.absent = open_counter(event, here).reason;
        if (!event.absent.empty()) {
            log::warning(Error("count " + quote(event.name), event.absent).what());
        }
    }
    const auto cycles = find("cycles");
    if (cycles != events.end() && !cycles->absent.empty() && find("tsc") == events.end() &&
        events.size() < max_events) {
        if (EventSpec tsc = resolve_event("tsc"); open_counter(tsc, here).fd) {
            log::warning("Counting \"tsc\" instead of \"cycles\".");
            events.push_back(std::move(tsc));
        }
    }
    return events;
}

}  // namespace cpc
