#include <algorithm>

#include "bind/objects.hpp"
#include "bind/perf_group.hpp"
#include "model/quantities.hpp"
#include "pmu/catalogue.hpp"
#include "pmu/portable_events.hpp"
#include "pmu/trial.hpp"

using namespace cpc;
using namespace cpc::bind;

namespace {

bool can_place(const Requests& requests) try {
    PerfGroup group(requests, {}, std::nullopt);
    group.start();
    GroupReading reading;
    return group.read(reading);
} catch (const Error&) {
    return false;
}

/// Counts the free hardware counters by trial, since the NMI watchdog and the daemon hold some.
unsigned count_free_counters() {
    // Intel has an extra fixed counter that only instructions can use, so that event is the fallback.
    for (const char* name : {"branch-misses", "instructions"}) {
        Requests requests;
        do {
            requests.push_back(make_request(name, 0, CPC_COUNT_USER, {}));
        } while (requests.size() <= max_requests && can_place(requests));
        if (requests.size() > 1) {
            return static_cast<unsigned>(requests.size()) - 1;
        }
    }
    return max_requests;
}

/// The events that the daemon counts, with their modes (:u, :k) removed.
std::vector<EventSpec> served_events() {
    std::vector<EventSpec> events;
    for (const std::string& name : daemon_events()) {
        // A built-in quantity need not have a perf event's name.
        if (is_builtin(name) && name != "cpu-time" && find_portable_event(name) == nullptr) {
            continue;
        }
        EventSpec& event = events.emplace_back(resolve_name(name));
        event.exclude_user = event.exclude_kernel = false;
    }
    return events;
}

std::vector<std::string> countable_names(bool generic) {
    const auto is_papi = [](const std::string& name) { return name.starts_with("PAPI_"); };
    std::vector<std::string> names;
    std::vector<EventSpec> events;
    for (const CatalogueEntry& entry : event_catalogue()) {
        const std::string& name = entry.event.name;
        const auto papi = std::ranges::find_if(entry.aliases, is_papi);
        if (!generic) {
            names.push_back(name == "task-clock"       ? "cpu-time"
                            : name == "cpu-migrations" ? "migrations"
                                                       : name);
        } else if (papi != entry.aliases.end()) {
            names.push_back(*papi);
        } else {
            continue;
        }
        events.push_back(entry.event);
    }
    const std::vector<Trial> trials = try_events(events);
    const std::vector<EventSpec> served = served_events();
    std::vector<std::string> countable;
    for (std::size_t i = 0; i < events.size(); ++i) {
        const auto is_it = [&](const EventSpec& event) { return same_event(event, events[i]); };
        if (trials[i].result == Trial::counts || std::ranges::any_of(served, is_it)) {
            countable.push_back(names[i]);
        }
    }
    return countable;
}

/// `picno` is empty, or one number.
template <class Action, class... Picno>
void walk_events(cpc_t* cpc, const char* function, bool generic, void* arg, Action* action, Picno... picno) {
    guarded(cpc, function, [&] {
        throw_if(action == nullptr ? null_argument : Fault{});
        if ((... || (picno >= cpc_npic(cpc)))) {
            throw Refusal(CPC_INVALID_PICNUM,
                          Error("list a counter's events", "there is no such counter", EINVAL));
        }
        for (const std::string& name : countable_names(generic)) {
            action(arg, picno..., name.c_str());
        }
    });
}

}  // namespace

uint_t cpc_npic(cpc_t* cpc) {
    uint_t npic = 0;
    guarded(cpc, __func__, [&] {
        if (cpc->npic == 0) {
            cpc->npic = count_free_counters();
        }
        npic = cpc->npic;
    });
    return npic;
}

uint_t cpc_caps(cpc_t* cpc) {
    uint_t caps = 0;
    guarded(cpc, __func__, [&] {
        if (can_place({make_request("page-faults", 0, CPC_COUNT_USER | CPC_OVF_NOTIFY_EMT, {})})) {
            caps = CPC_CAP_OVERFLOW_INTERRUPT | CPC_CAP_OVERFLOW_PRECISE;
        }
    });
    return caps;
}

const char* cpc_cciname(cpc_t* /*cpc*/) {
    return "Linux perf events";
}

const char* cpc_cpuref(cpc_t* /*cpc*/) {
    return "See `cpc events --all` and perf_event_open(2) for the events, and the processor's manual for raw "
           "codes.";
}

void cpc_walk_events_all(cpc_t* cpc, void* arg, void (*action)(void*, const char*)) {
    walk_events(cpc, __func__, false, arg, action);
}

void cpc_walk_generic_events_all(cpc_t* cpc, void* arg, void (*action)(void*, const char*)) {
    walk_events(cpc, __func__, true, arg, action);
}

void cpc_walk_events_pic(cpc_t* cpc, uint_t picno, void* arg, void (*action)(void*, uint_t, const char*)) {
    walk_events(cpc, __func__, false, arg, action, picno);
}

void cpc_walk_generic_events_pic(cpc_t* cpc, uint_t picno, void* arg,
                                 void (*action)(void*, uint_t, const char*)) {
    walk_events(cpc, __func__, true, arg, action, picno);
}

void cpc_walk_attrs(cpc_t* cpc, void* arg, void (*action)(void*, const char*)) {
    guarded(cpc, __func__, [&] {
        throw_if(action == nullptr ? null_argument : Fault{});
        for (const std::string& name : attribute_names()) {
            action(arg, name.c_str());
        }
    });
}
