#include "bind/counters.hpp"

#include <algorithm>
#include <cstdlib>

#include "base/text.hpp"

namespace cpc::bind {

std::unique_ptr<Counters> open_counters(const Requests& requests, const Target& target) {
    const char* variable = secure_getenv("CPC_SOURCE");
    const std::string forced = variable != nullptr ? variable : "";
    if (forced == "perf") {
        return open_perf_counters(requests, target);
    }
    if (!forced.empty() && forced != "daemon") {
        throw Error("bind the set", "CPC_SOURCE is " + quote(forced), EINVAL, "Use \"daemon\" or \"perf\".");
    }
    std::string without_daemon;
    try {
        if (target.cpu >= 0 || std::ranges::any_of(requests, &Request::notifies)) {
            throw Error("use cpcd", "it serves neither CPUs nor overflow signals", ENOTSUP);
        }
        return open_daemon_counters(requests, target);
    } catch (const Error& error) {
        if (!forced.empty()) {
            throw Refusal(CPC_RESOURCE_UNAVAIL, error);
        }
        without_daemon = error.what();
    }
    try {
        return open_perf_counters(requests, target);
    } catch (const Refusal& refusal) {
        if (refusal.subcode() != CPC_RESOURCE_UNAVAIL) {
            throw;
        }
        throw Refusal(CPC_RESOURCE_UNAVAIL,
                      Error::relayed(refusal.what() + (" Nor can the daemon serve it: " + without_daemon),
                                     refusal.code()));
    }
}

}  // namespace cpc::bind
