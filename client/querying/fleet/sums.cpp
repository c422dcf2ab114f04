#include "querying/fleet/sums.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "export/ship/block.hpp"

namespace cpc::client {
namespace {

constexpr std::size_t most_fleet_sums = 2'000'000;

KeyDetail detail_for(Key key) {
    return key == Key::command                                 ? KeyDetail::command
           : key == Key::cgroup || key == Key::user_and_cgroup ? KeyDetail::cgroup
                                                               : KeyDetail::user;
}

/// Work that has lost a filter's key passes here, so that there can be a note of it.
std::string conditions_of(const FleetFilter& filter) {
    std::string sql;
    if (filter.user) {
        const auto uid = parse_count(*filter.user);
        sql += " AND (detail = 'unattributed' OR " +
               (uid ? "uid = " + to_decimal(*uid) : "user_name = " + sql_text(*filter.user)) + ")";
    }
    if (filter.cgroup) {
        sql +=
            " AND (cgroup = '' OR position(concat(cgroup, '/'), " + sql_text(*filter.cgroup + "/") + ") = 1)";
    }
    if (filter.command) {
        sql += " AND (detail != 'command' OR command = " + sql_text(*filter.command) + ")";
    }
    return sql;
}

/// ClickHouse's sum wraps at 2^64. The sums of a count's two halves cannot, in fewer than 2^32 rows.
std::string halves_of_column(const std::string& column) {
    return "sum(toUInt32(" + column + ")), sum(bitShiftRight(" + column + ", 32))";
}

Count read_halves(ResultRows& rows) {
    const Count low = rows.number<std::uint64_t>();
    return low + (Count{rows.number<std::uint64_t>()} << 32);
}

/// How many steps since 1970 come before that of a row.
std::string sql_steps_before(Duration step) {
    return "toInt64(intDiv(end_ns - 1, " + std::to_string(step.count()) + "))";
}

/// Weighing in the engine keeps the answer to one row for each key, where steps would make hundreds.
std::string sql_weighed(const Period& period, Duration step, const Decay& decay) {
    const auto age = [&](WallTime time) { return std::to_string((decay.end - time).count()); };
    const std::string length = std::to_string(step.count());
    const std::string oldest = age(WallTime{}) + " - " + sql_steps_before(step) + " * " + length;
    return "sum(charged * exp2((toFloat64(least(" + oldest + ", toInt64(" + age(period.start) +
           "))) + greatest(" + oldest + " - " + length + ", toInt64(" + age(period.end) + "))) / -2 / " +
           std::to_string(decay.half_life.count()) + "))";
}

unsigned bits_of_marks(unsigned marks) {
    return (marks & mark_counted) == 0 ? 0
                                       : CPCQ_COUNTED | ((marks & mark_missed) != 0 ? CPCQ_PARTIAL : 0) |
                                             ((marks & mark_scaled) != 0 ? CPCQ_SCALED : 0);
}

class FleetSummer {
public:
    FleetSummer(Fleet& fleet, const Slicing& slicing, std::vector<std::string> events,
                const FleetFilter& filter)
        : fleet_(fleet),
          slicing_(slicing),
          events_(std::move(events)),
          filter_(filter),
          filtered_(filter.command  ? KeyDetail::command
                    : filter.cgroup ? KeyDetail::cgroup
                                    : KeyDetail::user) {
        // Every host has cpu-time, so its rows show where those of another event are lacking.
        const auto everywhere = [&](const std::string& event) { return fleet.everywhere(event); };
        if (!std::all_of(events_.begin(), events_.end(), everywhere) &&
            place_of("cpu-time") == events_.size()) {
            events_.emplace_back("cpu-time");
        }
    }

    FleetSums read() {
        std::size_t groups = 0;
        for (ResultRows rows = ask(); rows.more(); add(rows)) {
            if (++groups > most_fleet_sums) {
                throw Error("sum the fleet",
                            "there are more than " + std::to_string(most_fleet_sums) + " sums", E2BIG,
                            "Ask for a shorter period, a longer step, or a coarser grouping.");
            }
        }
        FleetSums sums = {.notes = {notes_.begin(), notes_.end()}};
        for (auto& [keys, tallied] : rows_) {
            const std::uint64_t all = *std::max_element(tallied.parts.begin(), tallied.parts.end());
            for (std::size_t event = 0; event < events_.size(); ++event) {
                if (tallied.parts[event] < all) {
                    tallied.row.raw[event] += Sum(Amount{});
                    tallied.row.charged[event] += Sum(Amount{});
                }
            }
            sums.rows.push_back(std::move(tallied.row));
        }
        return sums;
    }

private:
    struct Tallied {
        FleetRow row;
        std::vector<std::uint64_t> parts;  ///< by event, how many of the hosts' counts went into it
    };

    bool by_step() const { return slicing_.step && !slicing_.decay; }
    bool by_user() const { return slicing_.key == Key::user || slicing_.key == Key::user_and_cgroup; }
    std::size_t place_of(const std::string& event) const {
        return std::find(events_.begin(), events_.end(), event) - events_.begin();
    }

    ResultRows ask() {
        std::string keys = "detail";
        keys += by_step() ? ", " + sql_steps_before(*slicing_.step) : "";
        keys += events_.size() > 1 ? ", event" : "";
        keys += by_user() ? ", user_name" : "";
        keys += slicing_.key == Key::user      ? ""
                : slicing_.key == Key::host    ? ", run"
                : slicing_.key == Key::command ? ", command"
                                               : ", cgroup";
        const std::string described = slicing_.key == Key::host ? ", any(host)"
                                      : by_user()               ? ", min(uid), max(uid)"
                                                                : "";
        const std::string weighed =
            slicing_.decay ? ", " + sql_weighed(slicing_.period, *slicing_.step, *slicing_.decay) : "";
        std::string names;
        for (const std::string& event : events_) {
            names += (names.empty() ? "" : ", ") + sql_text(event);
        }
        return fleet_.select(
            keys + described + ", count(), countIf(marks != 0), groupBitOr(marks), " +
                halves_of_column("raw") + ", " + halves_of_column("charged") + weighed,
            std::max(filtered_, detail_for(slicing_.key)) == KeyDetail::user ? "user" : "workload",
            slicing_.period,
            " AND event IN (" + names + ")" + conditions_of(filter_) + " GROUP BY " + keys + " LIMIT " +
                std::to_string(most_fleet_sums + 1));
    }

    void add(ResultRows& rows) {
        FleetRow row = {.step = slicing_.period};
        const auto detail = rows.number<KeyDetail>();
        if (by_step()) {
            row.step.start = WallTime(rows.number<std::int64_t>() * *slicing_.step);
            row.step.end = row.step.start + *slicing_.step;
        }
        const std::size_t event = events_.size() > 1 ? place_of(rows.text()) : 0;
        row.user = by_user() ? rows.text() : "";
        if (slicing_.key == Key::host) {
            const auto run = rows.number<std::uint64_t>();
            row.key = fleet_.host_of(run, rows.text());
        } else if (slicing_.key != Key::user) {
            row.key = rows.text();
        }
        if (by_user()) {
            const auto least = rows.number<std::uint32_t>();
            row.uid = least == rows.number<std::uint32_t>() ? std::optional(least) : std::nullopt;
        }
        if (rows.number<std::uint64_t>() >> 32 != 0) {
            throw Error("sum the fleet exactly", "one sum has more than 2^32 parts", E2BIG,
                        "Ask for a shorter period.");
        }
        const auto parts = rows.number<std::uint64_t>();
        const unsigned bits = bits_of_marks(rows.number<std::uint8_t>());
        const Amount raw = {read_halves(rows), bits};
        const Amount charged = {read_halves(rows), bits};
        const double weighed = slicing_.decay ? rows.number<double>() : 0;

        if (detail == KeyDetail::unattributed) {
            row = {Usage::Kind::unattributed, row.step};
        } else if (detail < filtered_) {
            notes_.insert(
                "Some work in this period has been folded, and the filter cannot tell whether it matches. It "
                "is "
                "left out, so these sums may be too low.");
            return;
        } else if (detail < detail_for(slicing_.key)) {
            notes_.insert(
                "Some work in this period has been folded into \"other\". The total is exact, but part of "
                "any "
                "row's work may be there.");
            row = {Usage::Kind::folded, row.step};
        }
        row.raw = row.charged = std::vector<Sum>(events_.size());
        Tallied& sum = rows_
                           .try_emplace({row.step.start, row.kind, row.user, row.key},
                                        Tallied{row, std::vector<std::uint64_t>(events_.size())})
                           .first->second;
        sum.row.uid = sum.row.uid == row.uid ? row.uid : std::nullopt;
        sum.row.raw.at(event) += Sum(raw);
        sum.row.charged.at(event) += Sum(charged);
        sum.row.weighed += event == 0 ? weighed : 0;
        sum.parts.at(event) += parts;
    }

    Fleet& fleet_;
    const Slicing& slicing_;
    std::vector<std::string> events_;
    const FleetFilter& filter_;
    KeyDetail filtered_;  ///< the finest key that the filter needs
    std::map<std::tuple<WallTime, Usage::Kind, std::string, std::string>, Tallied> rows_;
    std::set<std::string> notes_;
};

}  // namespace

FleetSums sums_of(Fleet& fleet, const Slicing& slicing, const std::vector<std::string>& events,
                  const FleetFilter& filter) {
    return FleetSummer(fleet, slicing, events, filter).read();
}

}  // namespace cpc::client
