#include "sharing/govern/governor.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"

namespace cpc::client::govern {

Governor::Governor(std::vector<Family> families, Cgroups cgroups, Journal* journal, Tell tell)
    : families_(std::move(families)),
      cgroups_(std::move(cgroups)),
      journal_(journal),
      tell_(std::move(tell)) {
    for (const Family& family : families_) {
        for (const Member& member : family.members) {
            tracked_.try_emplace(member.cgroup);
        }
    }
}

void Governor::tell_once(std::string& last, const std::string& message) const {
    if (std::exchange(last, message) != message) {
        tell_(message);
    }
}

void Governor::read(const std::string& cgroup, Tracked& tracked) {
    const auto before = std::exchange(tracked.reading, std::nullopt);
    try {
        tracked.reading = cgroups_.read(cgroup);
        tracked.unreadable.clear();
    } catch (const Error& error) {
        tell_once(tracked.unreadable, error.what());
    }
    if (!before || !tracked.reading || before->weight.file != tracked.reading->weight.file) {
        tracked.estimate = {};
    }
}

void Governor::begin() {
    for (auto& [cgroup, tracked] : tracked_) {
        read(cgroup, tracked);
    }
}

Observation Governor::observe(const std::string& cgroup, Duration length) {
    Tracked& tracked = tracked_.at(cgroup);
    const auto before = tracked.reading;
    read(cgroup, tracked);
    const auto& now = tracked.reading;
    // A cgroup takes part from its first whole interval on.
    if (!before || !now || before->weight.file != now->weight.file) {
        return {};
    }
    const auto nanoseconds = static_cast<double>(length.count());
    return {
        .weight = now->weight.value,
        .original = journal_ != nullptr ? journal_->original(cgroup, now->weight) : now->weight.value,
        .charged = static_cast<double>(tracked.charged),
        .cpus = static_cast<double>(tracked.cpu_ns) / nanoseconds,
        .waited =
            std::clamp(static_cast<double>((now->waited - before->waited).count()) / nanoseconds, 0., 1.),
        .quota = now->quota,
        .throttled =
            now->quota && before->quota &&
            2 * (now->throttled_periods - before->throttled_periods) > now->periods - before->periods,
    };
}

void Governor::step_family(const Family& family, Duration length, std::vector<Outcome>& outcomes) {
    std::vector<Observation> seen;
    std::vector<Estimate> estimates;
    double total = 0;
    for (const Member& member : family.members) {
        seen.push_back(observe(member.cgroup, length));
        estimates.push_back(tracked_.at(member.cgroup).estimate);
        total += seen.back().charged;
    }
    const std::vector<Decision> decisions = decide(family, seen, estimates);
    for (std::size_t i = 0; i < seen.size(); ++i) {
        Tracked& tracked = tracked_.at(family.members[i].cgroup);
        tracked.estimate = decisions[i].estimate;
        const bool took_part = total > 0 && decisions[i].state != State::absent;
        outcomes.push_back({.member = &family.members[i],
                            .charged = tracked.charged,
                            .used = took_part ? std::optional(seen[i].charged / total) : std::nullopt,
                            .original = seen[i].original,
                            .decision = decisions[i]});
    }
}

std::vector<Outcome> Governor::step(const std::vector<Usage>& usage, Duration length) {
    for (auto& [cgroup, tracked] : tracked_) {
        tracked.charged = tracked.cpu_ns = 0;
    }
    for (const Usage& row : usage) {
        for (std::string_view path = row.cgroup; !path.empty(); path = parent_of(path)) {
            if (const auto above = tracked_.find(path); above != tracked_.end()) {
                above->second.charged += row.charged;
                above->second.cpu_ns += row.cpu_ns;
            }
        }
    }
    std::vector<Outcome> outcomes;
    for (const Family& family : families_) {
        step_family(family, length, outcomes);
    }
    if (journal_ == nullptr) {
        return outcomes;
    }

    std::vector<Change> changes;
    for (const Outcome& outcome : outcomes) {
        const auto& reading = tracked_.at(outcome.member->cgroup).reading;
        if (outcome.decision.state != State::absent && outcome.decision.weight != reading->weight.value) {
            changes.push_back({outcome.member->cgroup, reading->weight, outcome.decision.weight});
        }
    }
    const auto failures = journal_->apply(changes);
    for (Outcome& outcome : outcomes) {
        if (const auto failure = failures.find(outcome.member->cgroup); failure != failures.end()) {
            Tracked& tracked = tracked_.at(failure->first);
            tell_once(tracked.unwritable, failure->second);
            outcome.decision.weight = tracked.reading->weight.value;
        }
    }
    return outcomes;
}

}  // namespace cpc::client::govern
