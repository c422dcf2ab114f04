#include "sharing/report/report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "base/text.hpp"
#include "output/readable.hpp"
#include "output/short_names.hpp"
#include "sharing/report/chosen_work.hpp"
#include "sharing/report/withheld.hpp"
#include "sharing/report/wording.hpp"

namespace cpc::client {
namespace {

/// A report with a limit still reads this many parties. Up to there, their names, factors and costs are the
/// same as without the limit.
constexpr std::size_t parties_read = 10'000;
constexpr std::size_t parties_on_a_page = 50;
constexpr std::size_t longest_chart_label = 56;

/// Calls `add(parent, child)` for each account, children first. The first lines are the accounts.
template <class Add>
void up_the_tree(Lines& lines, Add add) {
    for (auto line = lines.rbegin(); line != lines.rend(); ++line) {
        if (line->account != nullptr && line->account->parent) {
            add(lines[*line->account->parent], *line);
        }
    }
}

/// Sets `entitled`, `used` and `factor`. Without a shares file, each party has one share.
void compare_with_shares(Lines& lines, const ReportRequest& request) {
    double total = 0;
    std::size_t parties = 0;
    for (const Line& line : lines) {
        total += line.decayed;
        parties += line.is_party() ? 1 : line.omitted;
    }
    up_the_tree(lines, [](Line& parent, const Line& child) { parent.decayed += child.decayed; });
    std::vector<double> used;
    for (const Line& line : lines) {
        used.push_back(total > 0 ? std::min(1.0, line.decayed / total) : 0);
    }
    const auto factors = request.shares ? factors_of(*request.shares, used, request.algorithm)
                                        : equal_factors(parties, used, request.algorithm);
    for (std::size_t index = 0; index < lines.size(); ++index) {
        Line& line = lines[index];
        if (line.is_party()) {
            line.entitled =
                request.shares ? request.shares->entitled(index) : 1.0 / static_cast<double>(parties);
        }
        if (line.charged.known() && !line.is_withheld()) {
            line.used = used[index];
            line.factor = line.is_party() ? factors[index] : std::nullopt;
        }
    }
}

/// One price is divided over the lines of all steps.
void add_costs(std::vector<Lines>& steps, const Price& price) {
    std::vector<Count> charges;
    for (const Lines& lines : steps) {
        std::ranges::transform(lines, std::back_inserter(charges), &Line::billed);
    }
    const std::vector<Count> costs = costs_of(charges, price);
    auto cost = costs.begin();
    for (Lines& lines : steps) {
        for (Line& line : lines) {
            line.cost = line.subtotal = *cost++;
        }
        up_the_tree(lines, [](Line& parent, const Line& child) {
            parent.subtotal.value() += child.subtotal.value();
        });
        for (Line& line : lines) {
            line.cost = line.own.known() ? line.cost : std::nullopt;
            line.subtotal = line.charged.known() ? line.subtotal : std::nullopt;
        }
    }
}

Line total_of(const std::vector<Lines>& steps, const Report& report) {
    Line total = {Line::Kind::total};
    if (!report.scope.recorded) {
        total.raw = total.own = total.own_ns = Amount::unknown();
    }
    Count cost = 0;
    for (const Lines& lines : steps) {
        for (const Line& line : lines) {
            // The first line of a step is at the top of what is shown.
            const bool at_top = line.depth() <= lines.front().depth();
            total.raw += at_top ? line.raw : Amount();
            total.own += line.own;
            total.own_ns += line.own_ns;
            total.billed += line.billed;
            total.billed_ns += line.billed_ns;
            cost += line.cost.value_or(0);
        }
    }
    total.charged = total.own;
    total.charged_ns = total.own_ns;
    total.cost = total.subtotal =
        report.request.price && total.charged.known() ? std::optional(cost) : std::nullopt;
    return total;
}

/// Throws Error if what is asked for needs work that the reader does not see.
void check_sees_enough(const ReportRequest& request, const ReportScope& scope) {
    if (!scope.complete && (request.shares || request.spread || (request.price && !request.price->per))) {
        throw Error(request.shares   ? "report by account"
                    : request.spread ? "spread anything"
                                     : "divide the price",
                    "that takes everybody's work, and you see only your own", 0,
                    "Run this as root, or as a member of group cpc.");
    }
}

void keep_chosen(std::vector<Lines>& steps, const Choice& choice, Report& report) {
    for (Lines& lines : steps) {
        std::erase_if(lines, [&](const Line& line) { return !choice.has(line); });
    }
    if (report.scope.recorded && std::ranges::all_of(steps, &Lines::empty)) {
        throw Error("report on " + quote(report.request.only.value_or("")),
                    fmt::format("no {} of that name has work in this period", noun_of(report.request)), 0,
                    "Give it as CSV does, with commas between the keys.");
    }
    std::set<std::vector<std::string>> qualifiers;
    for (const Lines& lines : steps) {
        for (const Line& line : lines) {
            std::vector<std::string> own;
            std::ranges::transform(line.keys, std::back_inserter(own), &Line::Key::qualifier);
            qualifiers.insert(own);
        }
    }
    if (qualifiers.size() > 1) {
        throw Error("report on " + quote(report.request.only.value_or("")),
                    "several owners have one of that name", 0,
                    "Add namespace or unit to --by, and its value here.");
    }
    report.scope.entry_notes.clear();
}

/// Which lines stay under a limit: the parties with the largest charges of their own, the accounts above
/// those, and the lines of nobody's.
std::vector<bool> kept_under(std::size_t limit, const Lines& lines) {
    std::vector<std::size_t> parties(std::ranges::count_if(lines, &Line::is_party));
    std::iota(parties.begin(), parties.end(), 0);
    std::ranges::stable_sort(parties, std::greater(),
                             [&](std::size_t index) { return lines[index].own.value; });
    std::vector<bool> kept(parties.size());
    kept.resize(lines.size(), true);
    parties.resize(std::min(limit, parties.size()));
    for (std::optional<std::size_t> index : parties) {
        for (; index;
             index = lines[*index].account != nullptr ? lines[*index].account->parent : std::nullopt) {
            kept[*index] = true;
        }
    }
    return kept;
}

/// Sums the parties past the limit into one line of the kind `into`.
void apply_limit(Lines& lines, std::size_t limit, Line::Kind into) {
    const std::vector<bool> kept = kept_under(limit, lines);
    const auto add = [](auto& sum, const auto& part) { sum = part ? sum.value_or(0) + *part : sum; };
    Line rest = {into};
    Lines shown;
    for (std::size_t index = 0; index < lines.size(); ++index) {
        Line& line = lines[index];
        // A page tells the parties that are past its limit from the work that was folded.
        const bool joins =
            line.kind == Line::Kind::other && line.keys.empty() && (into == line.kind || line.omitted != 0);
        if (kept[index] && !joins) {
            shown.push_back(std::move(line));
            continue;
        }
        rest.step = line.step;
        rest.omitted += joins ? line.omitted : 1;
        rest.own += line.own;
        rest.own_ns += line.own_ns;
        rest.billed += line.billed;
        rest.billed_ns += line.billed_ns;
        add(rest.cost, line.cost);
        // An account's other figures include those of the accounts below it.
        if (line.account == nullptr || !line.account->parent || kept[*line.account->parent]) {
            rest.raw += line.raw;
            rest.charged += line.charged;
            rest.charged_ns += line.charged_ns;
            add(rest.used, line.used);
            add(rest.subtotal, line.subtotal);
        }
    }
    if (shown.size() < lines.size()) {
        shown.insert(std::ranges::upper_bound(shown, into, {}, &Line::kind), std::move(rest));
    }
    lines = std::move(shown);
}

/// The longest rollup among those that still weigh more than a millionth.
Duration recent_resolution(HistorySource& source, const ReportScope& scope, Duration half_life) {
    constexpr int recent_half_lives = 20;
    const Span recorded = scope.recorded.value();
    if (recorded.length() / recent_half_lives <= half_life || scope.origin == Origin::fleet) {
        return scope.resolution.value();
    }
    const Query recent = {
        .by = "user", .limit = 0, .period = {recorded.end - half_life * recent_half_lives, recorded.end}};
    return source.history(recent).resolution.value_or(Duration());
}

/// Notes the largest parties before a limit can sum them with others.
void find_largest(const Lines& lines, Report& report) {
    if (const Line* line = greatest_party(lines, [](const Line& each) { return each.charged.value; })) {
        report.largest = *line;
    }
    if (const Line* line = greatest_party(lines, [](const Line& each) { return each.used.value_or(0); })) {
        report.largest_lately = *line;
    }
}

/// Labels all lines of a page together, so that a name has one label throughout.
void label_lines(Report& report) {
    std::vector<Line*> lines;
    const auto add = [&](auto& some) {
        for (Line& line : some) {
            lines.push_back(&line);
        }
    };
    add(report.lines);
    add(report.timeline.value().lines);
    for (auto& [key, consumers] : report.consumers) {
        add(consumers);
    }
    for (std::optional<Line>* largest : {&report.largest, &report.largest_lately}) {
        if (*largest) {
            lines.push_back(&largest->value());
        }
    }
    std::set<std::string> names;
    for (const Line* line : lines) {
        names.insert(line->shown_name());
    }
    auto labels = shortened_names(names, longest_chart_label);
    for (Line* line : lines) {
        line->label = labels[line->shown_name()];
    }
}

void read_page_parts(HistorySource& source, const Query& query, const std::vector<Line>& withheld,
                     Report& report) {
    const ReportRequest& request = report.request;
    report.timeline = read_timeline(source, query, request.shares.get(), report.scope, report.lines,
                                    request.query.period.step);
    if (const auto asked = request.query.period.step; asked && asked != report.timeline->step) {
        report.notes.push_back(
            fmt::format("The chart has steps of {}, not {}, because work is stored in stretches of up to {}.",
                        length_text(report.timeline->step), length_text(*asked),
                        readable_duration(report.scope.resolution.value().count())));
    }
    // The list of users names those in containers as such, and needs no note.
    const std::vector<std::string> entry_notes = report.scope.entry_notes;
    for (const char* key : {"user", "cgroup", "command"}) {
        if (request.shares || request.query.by.names() != key) {
            Query largest = query;
            largest.by = key;
            largest.depth = largest.by.has("cgroup") ? request.query.depth : std::nullopt;
            largest.limit = parties_on_a_page;
            report.consumers.emplace_back(
                key, std::move(read_lines(source, largest, nullptr, withheld, report.scope).front()));
        }
    }
    report.scope.entry_notes = entry_notes;
    label_lines(report);
}

}  // namespace

Report make_report(HistorySource& source, ReportRequest asked) {
    Report report = {.request = std::move(asked)};
    const ReportRequest& request = report.request;
    ReportScope& scope = report.scope = scope_of(source, request.unit);
    check_sees_enough(request, scope);
    const auto choice =
        request.only ? std::optional(Choice(*request.only, request.shares.get())) : std::nullopt;

    // Accounts are all listed on a page, since somebody chose them. Other parties can run to many thousands.
    const std::optional<std::size_t> limit = request.for_page && !request.shares
                                                 ? request.query.limit.value_or(parties_on_a_page)
                                                 : request.query.limit;
    Query query = request.query;
    query.period.step = request.for_page ? std::nullopt : query.period.step;
    // Fair Tree's factor is a rank among all parties.
    const bool reads_all = !limit || limit > parties_read || request.algorithm == Algorithm::fair_tree ||
                           request.spread || choice;
    query.limit = reads_all ? std::nullopt : std::optional(parties_read);
    query = report_query(query, scope, request.shares.get());
    // Like unattributed work, these are the whole host's.
    const std::vector<Line> withheld = scope.recorded && query.unattributed
                                           ? withheld_lines(source, query, scope.unit)
                                           : std::vector<Line>();
    std::vector<Lines> steps = read_lines(source, query, request.shares.get(), withheld, scope);

    std::optional<std::string> spread_note;
    if (request.spread && scope.recorded) {
        spread_note = spread_over_parties(steps, request.spread,
                                          request.spread.idle ? source.capacity(*scope.recorded) : 0);
    }
    for (Lines& lines : steps) {
        up_the_tree(lines, [](Line& parent, const Line& child) {
            parent.raw += child.raw;
            parent.charged += child.charged;
            parent.charged_ns += child.charged_ns;
        });
        if (scope.complete) {
            compare_with_shares(lines, request);
        }
    }
    if (request.price) {
        add_costs(steps, *request.price);
    }
    if (choice) {
        keep_chosen(steps, *choice, report);
    }
    report.total = total_of(steps, report);

    const bool decays = scope.complete && scope.recorded && query.half_life;
    report.notes =
        notes_on(report, steps, decays ? recent_resolution(source, scope, *query.half_life) : Duration());
    if (spread_note) {
        report.notes.push_back(*spread_note);
    }
    if (request.for_page && !choice) {
        find_largest(steps.front(), report);
    }
    std::uint64_t omitted = 0;
    for (Lines& lines : steps) {
        if (limit) {
            apply_limit(lines, *limit, request.for_page ? Line::Kind::more : Line::Kind::other);
        }
        for (; !lines.empty(); lines.pop_front()) {
            omitted += report.lines.emplace_back(std::move(lines.front())).omitted;
        }
    }
    if (omitted != 0 && !request.for_page) {
        report.notes.push_back(fmt::format("(other) includes the {} rows that --limit leaves out.", omitted));
    }
    if (request.for_page && scope.recorded && choice) {
        query.unattributed = false;
        ChosenWork own(source, query, request.shares.get(), *choice);
        read_page_parts(own, query, {}, report);
    } else if (request.for_page && scope.recorded) {
        read_page_parts(source, query, withheld, report);
    }
    report.notes.insert(report.notes.end(), scope.notes.begin(), scope.notes.end());
    report.notes.insert(report.notes.end(), scope.entry_notes.begin(), scope.entry_notes.end());
    return report;
}

}  // namespace cpc::client
