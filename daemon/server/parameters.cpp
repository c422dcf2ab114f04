#include "server/parameters.hpp"

#include <limits>

#include "base/error.hpp"
#include "base/text.hpp"

namespace cpc {
namespace {

Grouping take_grouping(Call& call) {
    const std::string by = call.take<std::string>("by").value_or("");
    try {
        return by == "core_kind" ? "core-kind" : by == "user_cgroup" ? "user,cgroup" : Grouping(by);
    } catch (const Error&) {
        throw Refusal::invalid("by");
    }
}

template <class Id>
std::optional<Id> take_id(Call& call, const std::string& name) {
    const auto number = call.take_number(name, std::numeric_limits<std::underlying_type_t<Id>>::max());
    return number ? std::optional(static_cast<Id>(*number)) : std::nullopt;
}

std::optional<std::string> take_bytes(Call& call, const std::string& name) {
    const auto text = call.take<std::string>(name);
    const auto digits = call.take<std::string>(name + "_hex");
    if (digits && !from_hex(*digits)) {
        throw Refusal::invalid(name + "_hex");
    }
    return digits ? from_hex(*digits) : text;
}

std::optional<Duration> take_length(Call& call, const std::string& name) {
    const auto length = call.take_number(name);
    if (length == 0) {
        throw Refusal::invalid(name);
    }
    return length ? std::optional(Duration(*length)) : std::nullopt;
}

void take_history_parameters(Call& call, Query& query) {
    const auto take_time = [&](const char* name) {
        const auto time = call.take<std::int64_t>(name);
        return time ? std::optional(WallTime(Duration(*time))) : std::nullopt;
    };
    query.period = {take_time("since_ns"), take_time("until_ns"), take_length(call, "step_ns")};
    query.half_life = take_length(call, "half_life_ns");
    query.unattributed = call.take<bool>("unattributed").value_or(false);
    if (query.period.since && query.period.until && *query.period.since > *query.period.until) {
        throw Refusal::named("Refused",
                             "The period ends before it begins. Give a since that is earlier than until.");
    }
}

}  // namespace

Selection take_selection(Call& call, const Peer& peer, Origin origin) {
    Selection selection = {{.by = take_grouping(call),
                            .depth = call.take_number("depth", INT32_MAX),
                            .pid = take_id<Pid>(call, "filter.pid"),
                            .tid = take_id<Tid>(call, "filter.tid"),
                            .uid = take_id<Uid>(call, "filter.uid"),
                            .cpu = take_id<Cpu>(call, "filter.cpu"),
                            .name = take_bytes(call, "filter.name"),
                            .cgroup = take_bytes(call, "filter.cgroup"),
                            .where = call.take<Conditions>("filter.where").value_or(Conditions()),
                            .limit = call.take_number("limit", INT32_MAX),
                            .rank_by = call.take<std::string>("rank_by"),
                            .max_rows = call.take_number("max_rows")},
                           peer.viewer()};
    if (origin == Origin::history) {
        take_history_parameters(call, selection);
    }
    try {
        selection.check(origin);
    } catch (const Error& error) {
        throw Refusal::named("Refused", error.what());
    }
    return selection;
}

}  // namespace cpc
