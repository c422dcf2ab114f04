#include "sharing/report/withheld.hpp"

#include <map>

#include "sharing/fairshare/price.hpp"
#include "sharing/report/reading.hpp"

namespace cpc::client {
namespace {

class Withheld {
public:
    explicit Withheld(EventStatus unit) : unit_(std::move(unit)) {}

    void add(const Table& table, std::size_t row);
    std::vector<Line> lines() const;

private:
    struct Times {
        std::optional<Span> step;
        Count interrupts = 0;
        Count stolen = 0;
    };

    /// Whether the unit runs on through stolen time.
    bool is_clock() const { return unit_.is_time() || unit_.name == "tsc"; }
    Count worth(Count interrupts, Count stolen) const;

    EventStatus unit_;
    Count raw_ = 0, charged_ = 0;
    Count cpu_time_ = 0, charged_time_ = 0;
    std::map<WallTime, Times> steps_;
};

void Withheld::add(const Table& table, std::size_t row) {
    const auto count = [&](std::string_view event, Part part = Part::raw) {
        return table.count(row, table.event_index(event), part).value;
    };
    raw_ += count(unit_.name);
    charged_ += count(unit_.name, Part::charged);
    cpu_time_ += count("cpu-time");
    charged_time_ += count("cpu-time", Part::charged);
    const std::optional<Span> step = table.head(row).step;
    Times& times = steps_.try_emplace(step.value_or(Span{}).start, Times{step}).first->second;
    times.interrupts += count("interrupt-time");
    times.stolen += count("steal-time");
}

Count Withheld::worth(Count interrupts, Count stolen) const {
    if (interrupts + stolen >= cpu_time_) {
        return 0;
    }
    const Count received = cpu_time_ - interrupts - stolen;
    // Without siblings and weights, nothing else sets a charge apart from its raw count.
    if (charged_time_ == received) {
        return raw_ - std::min(raw_, charged_);
    }
    return multiply_divide(charged_, interrupts + (is_clock() ? stolen : 0), received).quotient;
}

std::vector<Line> Withheld::lines() const {
    Times all;
    for (const auto& [start, times] : steps_) {
        all.interrupts += times.interrupts;
        all.stolen += times.stolen;
    }
    // What is left to divide, and the time among which.
    Count amount = worth(all.interrupts, all.stolen);
    Count time = all.interrupts + (is_clock() ? all.stolen : 0);
    std::vector<Line> lines;
    for (const auto& [start, times] : steps_) {
        for (const auto& [kind, part] : {std::pair{Line::Kind::interrupts, times.interrupts},
                                         {Line::Kind::stolen, is_clock() ? times.stolen : 0}}) {
            const Count share = part != 0 ? multiply_divide(amount, part, time).quotient : 0;
            amount -= share;
            time -= part;
            if (share != 0) {
                lines.push_back(
                    {.kind = kind,
                     .step = times.step,
                     .own = {share},
                     .own_ns = {charged_ != 0 ? multiply_divide(share, charged_time_, charged_).quotient
                                              : part}});
            }
        }
    }
    return lines;
}

}  // namespace

std::vector<Line> withheld_lines(HistorySource& source, const Query& query, const EventStatus& unit) {
    if (!unit.charged || unit.name.ends_with(":u")) {
        return {};
    }
    Withheld withheld(unit);
    const Query totals = {.by = "user",
                          .limit = 0,
                          .rank_by = unit.name,
                          .more_events = {"cpu-time", "interrupt-time", "steal-time"},
                          .period = query.period,
                          .unattributed = true};
    read_in_parts(source, totals, [&](const Table& table, WallTime) {
        for (std::size_t row = 0; row < table.rows(); ++row) {
            withheld.add(table, row);
        }
    });
    return withheld.lines();
}

}  // namespace cpc::client
