#include "sharing/report/wording.hpp"

#include <algorithm>
#include <array>

#include "output/formats.hpp"
#include "output/readable.hpp"

namespace cpc::client {

std::string noun_of(const Request& request) {
    if (request.shares) {
        return "account";
    }
    if (request.by == Key::host) {
        return "host";
    }
    return request.by == Key::user ? "user" : request.by == Key::cgroup ? "cgroup" : "command";
}

std::string name_of(Algorithm algorithm) {
    return algorithm == Algorithm::classic ? "classic" : "fair-tree";
}

Cell cell_of(const Sum& sum) {
    const Amount amount = sum.amount();
    return amount.counted() ? Cell{amount.value, amount.scaled(), amount.partial()} : Cell{};
}

Style style_of(const Unit& unit) {
    return unit.is_time() ? Style::duration : Style::count;
}

std::string period_text(const Period& period) {
    return readable_time(period.start.time_since_epoch().count()) + " to " +
           readable_time(period.end.time_since_epoch().count());
}

std::string length_text(Duration length) {
    using namespace std::chrono_literals;
    constexpr std::array<std::pair<Duration, const char*>, 4> units = {
        {{24h, " day"}, {1h, " hour"}, {1min, " minute"}, {1s, " second"}}};
    for (const auto& [unit, name] : units) {
        if (length % unit == Duration{}) {
            return std::to_string(length / unit) + name + (length == unit ? "" : "s");
        }
    }
    return readable_duration(length.count());
}

std::string coverage_text(double coverage) {
    return coverage >= 1 ? "100%" : fixed(std::min(coverage * 100, 99.9), 1) + "%";
}

std::vector<std::string> notes_on(const Report& report, Duration decay_resolution) {
    const Survey& survey = report.survey;
    const Unit& unit = survey.unit;
    if (!survey.recorded) {
        return {"Nothing was recorded in this period."};
    }
    std::vector<std::string> notes;
    if (!survey.complete) {
        notes.emplace_back(
            "This is only your own work, so there are no shares or factors. Root and members of group cpc "
            "see "
            "everything.");
    }
    if (unit.coverage < 1) {
        std::string note = unit.name + " was counted for " + coverage_text(unit.coverage) + " of the time";
        note += unit.reason.empty() ? "" : " (" + unit.reason + ")";
        if (unit.state == "scaled") {
            note += ", so the charges are estimates.";
        } else {
            note += ", and the rest is not charged.";
            note += unit.name == "cpu-time" ? "" : " Try --unit cpu-time.";
        }
        notes.push_back(note);
    }
    if (!survey.gaps.empty()) {
        Duration missing{};
        for (const Period& gap : survey.gaps) {
            missing += gap.length();
        }
        const std::string count = std::to_string(survey.gaps.size());
        notes.push_back("Nothing was recorded for " + readable_duration(missing.count()) + ", " +
                        (survey.gaps.size() == 1 ? "from " : "in " + count + " gaps, the last from ") +
                        period_text(survey.gaps.back()) + ".");
    }
    if (const auto half_life = report.request.half_life; half_life && decay_resolution > *half_life / 4) {
        notes.push_back("Work is stored in stretches of up to " +
                        readable_duration(decay_resolution.count()) +
                        ", which is coarse for a half-life of " + length_text(*half_life) +
                        ": used shares and factors are rough.");
    }
    for (const Line& line : report.lines) {
        const std::string amount = table_text(cell_of(line.charged), style_of(unit)) + " of " + unit.name;
        if (line.kind == Line::Kind::unattributed && line.charged.value() > 0) {
            notes.push_back(amount + " is unattributed: it ran while the daemon's thread table was full.");
        } else if (line.kind == Line::Kind::other && report.request.shares) {
            notes.push_back(amount + " has lost its cgroup to the cap on disk space, so no account has it.");
        }
    }
    return notes;
}

}  // namespace cpc::client
