#include "selftest/daemon_view.hpp"

#include "base/error.hpp"
#include "pmu/event.hpp"

namespace cpc::client::selftest {

DaemonView::DaemonView(const Endpoint& endpoint) {
    try {
        status_.emplace(session_.emplace(endpoint).status());
    } catch (const Error&) {
        // The error names the socket's path.
        absence_ = "no daemon answers; see `cpc doctor`";
    }
}

Value DaemonView::core(Cpu cpu) const {
    for (const Value& core : status()["cores"].members()) {
        if (core["cpu"].integer() == raw(cpu)) {
            return core;
        }
    }
    return Value(nullptr);
}

Table DaemonView::totals(Tid tid) {
    try {
        return session_.value().totals({.tid = tid});
    } catch (const Error&) {
        return {};
    }
}

std::optional<EventStatus> DaemonView::find_event(const std::string& name) const {
    std::optional<EventStatus> in_user_mode;
    for (const EventStatus& event : events_of(status()["events"])) {
        if (event.name == name) {
            return event;
        }
        if (is_builtin(event.name) || is_builtin(name)) {
            continue;
        }
        const EventSpec counted = resolve_event(event.name);
        EventSpec wanted = resolve_event(name);
        if (same_event(counted, wanted)) {
            return event;
        }
        wanted.exclude_kernel = true;
        in_user_mode = same_event(counted, wanted) ? event : in_user_mode;
    }
    return in_user_mode;
}

}  // namespace cpc::client::selftest
