#include "querying/fleet/fleet_source.hpp"

#include "querying/fleet/sums.hpp"

namespace cpc::client {

FleetSource::FleetSource(Fleet& fleet, const std::optional<std::string>& wanted_unit)
    : fleet_(fleet), survey_(fleet.survey()) {
    if (!survey_.recorded) {
        survey_.unit = {.name = wanted_unit.value_or("cpu-time"), .coverage = 0};
        return;
    }
    for (std::vector<Unit> offered = fleet.events();;) {
        const Unit& unit = survey_.unit = choose_unit(offered, wanted_unit);
        const std::vector<std::string> without = fleet.hosts_without(unit);
        if (without.empty()) {
            return;
        }
        if (wanted_unit || unit.name == "cpu-time") {
            survey_.notes.push_back("These hosts did not count " + unit.name +
                                    ", so their work is not charged: " + some_of(without) + ".");
            return;
        }
        survey_.notes.push_back("The unit is not " + unit.name +
                                ", because these hosts did not count it: " + some_of(without) + ".");
        std::erase_if(offered, [&](const Unit& other) { return other.name == unit.name; });
    }
}

Remarks FleetSource::read(const Slicing& slicing, const Take& take) {
    FleetSums sums = sums_of(fleet_, slicing, {survey_.unit.name});
    for (const FleetRow& row : sums.rows) {
        // A user is known by name, and by number only where it has no name.
        const bool nameless = row.uid && row.user == std::to_string(*row.uid);
        take({.kind = row.kind,
              .user = {nameless ? row.uid : std::nullopt, row.user},
              .cgroup = slicing.key == Key::cgroup || slicing.key == Key::user_and_cgroup
                            ? row.key
                            : std::string_view(),
              .command = slicing.key == Key::command ? row.key : std::string_view(),
              .host = slicing.key == Key::host ? row.key : std::string_view(),
              .step = row.step,
              .raw = row.raw.front().amount(),
              .charged = row.charged.front().amount(),
              .weighed = slicing.decay ? std::optional(row.weighed) : std::nullopt});
    }
    return {std::move(sums.notes), survey_.resolution};
}

}  // namespace cpc::client
