#include "sharing/report/report.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "sharing/report/wording.hpp"

namespace cpc::client {
namespace {

template <class Get>
auto each(const std::vector<Line>& lines, Get get) {
    std::vector<decltype(get(lines.front()))> values(lines.size());
    std::transform(lines.begin(), lines.end(), values.begin(), get);
    return values;
}

/// One share for each user, cgroup or command.
Shares equal_shares(const std::vector<Line>& lines) {
    const auto parties =
        std::count_if(lines.begin(), lines.end(), [](const Line& line) { return line.is_party(); });
    return {"", std::vector<Account>(parties), std::nullopt};
}

void add_up(Report& report, const Shares& shares) {
    std::vector<Line>& lines = report.lines;
    for (const Line& line : lines) {
        report.total.raw += line.raw;
        report.total.charged += line.charged;
    }
    report.total.own = report.total.charged;
    const auto raw = with_descendants(shares, each(lines, [](const Line& line) { return line.raw; }));
    const auto charged = with_descendants(shares, each(lines, [](const Line& line) { return line.own; }));
    for (std::size_t line = 0; line < lines.size(); ++line) {
        lines[line].raw = raw[line];
        lines[line].charged = charged[line];
    }
}

void compare(Report& report, const Shares& shares, const Decayed& usage) {
    std::vector<double> used = with_descendants(shares, usage.own);
    for (double& fraction : used) {
        fraction = usage.total > 0 ? std::min(1.0, fraction / usage.total) : 0;
    }
    const auto factors = factors_of(shares, used, report.request.algorithm);
    for (std::size_t index = 0; index < report.lines.size(); ++index) {
        Line& line = report.lines[index];
        if (line.is_party()) {
            line.entitled = shares.entitled(index);
        }
        if (line.charged.amount().counted()) {
            line.used = used[index];
            line.factor = line.is_party() ? factors[index] : std::nullopt;
        }
    }
}

void bill(Report& report, const Shares& shares, const Price& price) {
    const std::vector<Count> costs =
        costs_of(each(report.lines, [](const Line& line) { return line.own.value(); }), price);
    const std::vector<Count> subtotals = with_descendants(shares, costs);
    Count total = 0;
    for (std::size_t index = 0; index < costs.size(); ++index) {
        Line& line = report.lines[index];
        line.cost = line.own.amount().counted() ? std::optional(costs[index]) : std::nullopt;
        line.subtotal = line.charged.amount().counted() ? std::optional(subtotals[index]) : std::nullopt;
        total += costs[index];
    }
    if (report.total.charged.amount().counted()) {
        report.total.cost = report.total.subtotal = total;
    }
}

Decayed usage_of(UsageSource& source, const Tally& tally, const Report& report) {
    if (report.request.half_life && report.survey.recorded) {
        return read_decayed(source, tally, *report.survey.recorded, *report.request.half_life);
    }
    return {each(tally.lines(), [](const Line& line) { return static_cast<double>(line.own.value()); }),
            static_cast<double>(report.total.charged.value())};
}

}  // namespace

const Account* Report::account(std::size_t line) const {
    return request.shares && line < request.shares->accounts().size() ? &request.shares->accounts()[line]
                                                                      : nullptr;
}

Report make_report(UsageSource& source, Request request) {
    Report report = {.request = std::move(request), .survey = source.survey(), .total = {.name = "(total)"}};
    const Request& asked = report.request;
    if (!report.survey.complete && (asked.shares || (asked.price && !asked.price->per))) {
        throw Error(asked.shares ? "report by account" : "divide the price",
                    "that takes everybody's work, and you see only your own", 0,
                    "Run this as root, or as a member of group cpc.");
    }

    const Tally tally(source, asked.by, asked.shares ? &*asked.shares : nullptr);
    report.lines = tally.lines();
    const Shares shares = asked.shares ? *asked.shares : equal_shares(report.lines);
    add_up(report, shares);
    Duration decay_resolution{};
    if (report.survey.complete) {
        const Decayed usage = usage_of(source, tally, report);
        decay_resolution = usage.resolution;
        compare(report, shares, usage);
    }
    if (asked.price) {
        bill(report, shares, *asked.price);
    }
    report.notes = notes_on(report, decay_resolution);
    for (const auto* notes : {&source.survey().notes, &tally.notes()}) {
        for (const std::string& note : *notes) {
            if (std::count(report.notes.begin(), report.notes.end(), note) == 0) {
                report.notes.push_back(note);
            }
        }
    }

    if (asked.for_page && report.survey.recorded) {
        report.timeline = read_timeline(source, tally, *report.survey.recorded);
        for (const Key key : {Key::user, Key::cgroup, Key::command}) {
            if (asked.shares || key != asked.by) {
                report.consumers[key] = Tally(source, key, nullptr).lines();
            }
        }
    }
    return report;
}

}  // namespace cpc::client
