#include "server/parameters.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace cpc {
namespace {

/// The kernel cuts a thread's name to this length.
constexpr std::size_t name_bytes = 15;

Grouping grouping_named(const std::string& text) {
    constexpr std::array<std::string_view, 7> names = {"thread", "process", "core",       "user",
                                                       "cgroup", "command", "user_cgroup"};
    const auto* name = std::find(names.begin(), names.end(), text);
    if (name == names.end()) {
        throw Refusal::invalid("by");
    }
    return static_cast<Grouping>(name - names.begin());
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

}  // namespace

Selection take_selection(Call& call, const Peer& peer) {
    const std::string by = call.take<std::string>("by").value_or("");
    Selection selection{.by = by == "core_kind" ? Grouping::core : grouping_named(by),
                        .by_kind = by == "core_kind",
                        .viewer = peer.viewer(),
                        .pid = take_id<Pid>(call, "filter.pid"),
                        .tid = take_id<Tid>(call, "filter.tid"),
                        .uid = take_id<Uid>(call, "filter.uid"),
                        .cpu = take_id<Cpu>(call, "filter.cpu"),
                        .name = take_bytes(call, "filter.name"),
                        .cgroup = take_bytes(call, "filter.cgroup")};
    if (selection.viewer) {
        selection.most_rows /= 2;
    }
    if (selection.name) {
        selection.name = selection.name->substr(0, name_bytes);
    }
    while (selection.cgroup && selection.cgroup->size() > 1 && selection.cgroup->ends_with('/')) {
        selection.cgroup->pop_back();
    }
    const bool filters_tasks =
        selection.pid || selection.tid || selection.uid || selection.name || selection.cgroup;
    if (selection.by == Grouping::core ? filters_tasks : selection.cpu.has_value()) {
        throw Refusal::named("Refused",
                             "Counts are kept for each task and for each core, not for each task on each "
                             "core. Filter cores by cpu, and the rest by anything else.");
    }
    return selection;
}

HistoryPeriod take_period(Call& call) {
    HistoryPeriod period;
    if (const auto since = call.take<std::int64_t>("since_ns")) {
        period.since = WallTime(Duration(*since));
    }
    if (const auto until = call.take<std::int64_t>("until_ns")) {
        period.until = WallTime(Duration(*until));
    }
    if (const auto step = call.take_number("step_ns")) {
        if (*step == 0) {
            throw Refusal::invalid("step_ns");
        }
        period.step = Duration(*step);
    }
    if (period.since && period.until && *period.since > *period.until) {
        throw Refusal::named("Refused",
                             "The period ends before it begins. Give a since that is earlier than until.");
    }
    return period;
}

}  // namespace cpc
