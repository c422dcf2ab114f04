#include "querying/why/rates.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "output/readable.hpp"

namespace cpc::client {
namespace {

struct RateFormula {
    const char* key;
    const char* words;
    const char* part;
    const char* whole;
    double scale;
};

constexpr std::array<RateFormula, 3> rate_formulas = {{
    {"ipc", "instructions a cycle", "instructions", "cycles", 1},
    {"mpki", "cache misses in 1000 instructions", "cache-misses", "instructions", 1000},
    {"ghz", "GHz", "cycles", "cpu-time", 1},
}};

/// Counts of different stretches of time make no rate.
std::optional<double> rate_in(const RateFormula& formula,
                              const std::function<Amount(const char*)>& count_of) {
    const Amount part = count_of(formula.part);
    Amount whole = count_of(formula.whole);
    if (formula.whole == std::string_view("cpu-time")) {
        whole.value -= std::min(whole.value, count_of("steal-time").value);
    }
    if (!part.known() || !whole.known() || part.partial() || whole.partial() || whole.value == 0) {
        return std::nullopt;
    }
    return formula.scale * static_cast<double>(part.value) / static_cast<double>(whole.value);
}

}  // namespace

std::vector<RunRate> rates_of(const Table& causes) {
    std::vector<RunRate> rates;
    for (const RateFormula& formula : rate_formulas) {
        if (const auto now = rate_in(
                formula, [&](const char* event) { return causes.count(0, causes.event_index(event)); })) {
            rates.push_back({formula.key, formula.words, *now});
        }
    }
    return rates;
}

void compare_with_earlier(Session& session, Query query, const Table& causes, std::vector<RunRate>& rates) {
    if (rates.empty()) {
        return;
    }
    query.period = {.since = causes.period.start - std::chrono::days(1), .until = causes.period.start};
    query.limit.reset();
    query.depth.reset();
    query.by = "user";
    Table earlier = session.history(query);
    // A process may be new, where its workload is not.
    if (query.pid && earlier.rows() == 0) {
        const Table process =
            session.waits({.by = "user,cgroup,command",
                           .pid = query.pid,
                           .period = {.since = causes.period.start, .until = causes.period.end}});
        const auto uid = process.integer(0, "uid");
        if (process.rows() != 1 || !uid || process.head(0).kind != Row::Kind::keyed) {
            return;
        }
        earlier = session.history({.by = "user",
                                   .uid = static_cast<Uid>(*uid),
                                   .name = process.text(0, "command"),
                                   .cgroup = process.text(0, "cgroup"),
                                   .period = query.period});
    }
    for (RunRate& rate : rates) {
        const auto* formula = std::ranges::find(rate_formulas, rate.key, &RateFormula::key);
        rate.before =
            rate_in(*formula, [&](const char* event) { return earlier.total(earlier.event_index(event)); });
    }
}

std::string rates_sentence(const std::vector<RunRate>& rates) {
    std::vector<std::string> parts;
    for (const RunRate& rate : rates) {
        parts.push_back(fixed(rate.now, 2) + ' ' + rate.words +
                        (rate.before ? " (" + fixed(*rate.before, 2) + " in the day before)" : ""));
    }
    return parts.empty() ? "" : fmt::format("While it ran: {}.", fmt::join(parts, ", "));
}

}  // namespace cpc::client
