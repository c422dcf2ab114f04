#include "bind/counters.hpp"

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "base/text.hpp"

namespace cpc::bind {
namespace {

bool daemon_could_serve(const Requests& requests, const Target& target) {
    return target.cpu < 0 && std::ranges::none_of(requests, &Request::notifies);
}

/// Null, with the reason in `failure`, if the daemon cannot count the set.
std::unique_ptr<Counters> try_daemon(const Requests& requests, const Target& target,
                                     std::optional<Error>& failure) try {
    if (!daemon_could_serve(requests, target)) {
        throw Error("use cpcd", "it serves neither CPUs nor overflow signals", ENOTSUP);
    }
    return open_daemon_counters(requests, target);
} catch (const Error& error) {
    failure = error;
    return nullptr;
}

/// Perf events open even when others hold every counter. The daemon may be that other, and can then serve the
/// set, so the events are started once to find out.
void check_placement(Counters& counters) {
    Fault fault = counters.start();
    fault = fault ? fault : counters.confirm();
    counters.stop();
    if (fault) {
        throw Refusal(CPC_RESOURCE_UNAVAIL, Error::relayed(fault.message, fault.code));
    }
}

}  // namespace

std::unique_ptr<Counters> open_counters(const Requests& requests, const Target& target) {
    const char* variable = secure_getenv("CPC_SOURCE");
    const std::string forced = variable != nullptr ? variable : "";
    if (forced == "perf") {
        return open_perf_counters(requests, target);
    }
    if (!forced.empty() && forced != "daemon") {
        throw Error("bind the set", "CPC_SOURCE is " + quote(forced), EINVAL, "Use \"daemon\" or \"perf\".");
    }
    // The daemon's clocks are read from memory. Any other count takes a call, which blocks the thread and so
    // adds a context switch and the call's own work to what is measured.
    const bool only_clocks =
        std::ranges::all_of(requests, [](const Request& it) { return it.clock != Clock::none; });
    std::optional<Error> without_daemon;
    if (only_clocks || !forced.empty()) {
        if (auto counters = try_daemon(requests, target, without_daemon)) {
            return counters;
        }
        if (!forced.empty()) {
            throw Refusal(CPC_RESOURCE_UNAVAIL, *without_daemon);
        }
    }
    try {
        auto counters = open_perf_counters(requests, target);
        if (!without_daemon && daemon_could_serve(requests, target) &&
            std::ranges::any_of(requests, [](const Request& it) { return it.event.hardware; })) {
            check_placement(*counters);
        }
        return counters;
    } catch (const Refusal& refusal) {
        if (auto counters = without_daemon ? nullptr : try_daemon(requests, target, without_daemon)) {
            return counters;
        }
        if (refusal.subcode() != CPC_RESOURCE_UNAVAIL) {
            throw;
        }
        const std::string both = std::string(refusal.what()) + " Nor can the daemon serve it: ";
        throw Refusal(CPC_RESOURCE_UNAVAIL, Error::relayed(both + without_daemon->what(), refusal.code()));
    }
}

}  // namespace cpc::bind
