#include "sharing/report/page.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>

#include "sharing/report/page_parts.hpp"
#include "sharing/report/wording.hpp"

namespace cpc::client {
namespace {

constexpr std::array style_sheet = {
#include "page_style.inc"
};

// The Content-Security-Policy stops a script even if a name gets past the escaping.
constexpr std::string_view prologue = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
)";

std::string date_text(WallTime time, bool with_seconds) {
    const std::time_t seconds = std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
    std::tm civil{};
    std::array<char, 64> text{};
    return {text.data(),
            std::strftime(text.data(), text.size(), with_seconds ? "%e %B %Y, %T %Z" : "%e %B %Y, %R %Z",
                          localtime_r(&seconds, &civil))};
}

Html section(const char* title, const Html& content) {
    return element("section", element("h2", title) + content);
}

Html card(const std::string& title, const Html& value, const Html& detail) {
    return element("div", "card",
                   element("div", "caption", title) + element("div", "value", value) +
                       element("div", "caption", detail));
}

std::string unit_text(const EventStatus& unit) {
    return unit.name == "cycles" ? "CPU cycles" : unit.name == "tsc" ? "clock ticks (tsc)" : unit.name;
}

/// "30.9 quadrillion" for 30.9P.
std::string in_words(const Amount& sum, const EventStatus& unit) {
    constexpr std::array words = {" thousand", " million",     " billion",
                                  " trillion", " quadrillion", " quintillion"};
    constexpr std::string_view prefixes = "kMGTPE";
    std::string text = amount_text(sum, unit);
    const std::size_t at = text.find_first_of(prefixes);
    return at == std::string::npos
               ? text
               : text.substr(0, at) + words.at(prefixes.find(text[at])) + text.substr(at + 1);
}

Html largest_card(const Report& report, const Line& largest) {
    Html detail =
        percent_text(fraction_of(largest.charged.value, report.total.charged.value)) + " of all charges";
    if (largest.own.value != largest.charged.value) {
        detail += ", with the accounts below it";
    }
    // The chart of shares shows usage after decay, in which another may lead.
    if (const auto& lately = report.largest_lately;
        report.request.compares && lately && lately->used > largest.used) {
        detail += ". Lately " + name_html(*lately) + " used more: " + percent_text(lately->used.value_or(0));
    }
    return card("Largest " + noun_of(report.request), element("div", "name", name_html(largest)), detail);
}

Html cards_of(const Report& report) {
    const ReportScope& scope = report.scope;
    Html cards = card("Charged in all", in_words(report.total.charged, scope.unit), unit_text(scope.unit));
    if (const std::string missing = missing_text(scope); !missing.empty()) {
        const double part = fraction_of(scope.missing().count(), scope.period.length().count());
        cards += card("Missing", element("span", "over", missing),
                      (part < 0.0005 ? percent_text(part) : coverage_text(part)) +
                          " of the period was not recorded" +
                          (scope.origin == Origin::fleet ? " by at least one host" : ""));
    }
    cards +=
        card("Core-hours", hours_text(report.total.charged_ns),
             report.request.spread ? hours_text({report.total.billed_ns}) + " billed, with what is spread"
                                   : "of charged CPU time");
    if (report.total.cost) {
        cards += card("Cost", cost_text(*report.total.cost),
                      report.request.price->per ? "at " + report.request.price_text
                      : report.request.only     ? "its part of the whole cost"
                                                : "divided by charges");
    }
    if (report.largest) {
        cards += largest_card(report, *report.largest);
    }
    cards += card("Coverage", coverage_text(scope.unit.coverage),
                  "of the recorded time was counted in " + scope.unit.name);
    return element("div", "cards", cards);
}

/// The finding that a reader is most likely to be after.
Html finding_of(const Report& report) {
    const auto against_share = [&report](const Line& line) {
        return element("b", name_html(line)) + (report.request.query.half_life ? " lately used " : " used ") +
               percent_text(line.used.value_or(0)) + " against a share of " +
               percent_text(line.entitled.value_or(0)) + ".";
    };
    if (report.request.only) {
        // The other accounts are not in this report, so it can say nothing of who is furthest.
        const Line* own =
            greatest_party(report.lines, [](const Line& line) { return line.entitled.value_or(0); });
        return own != nullptr && own->used ? element("p", "finding", against_share(*own)) : Html();
    }
    const auto furthest = [&](Standing standing) {
        return greatest_party(report.lines, [standing](const Line& line) {
            return standing_of(line) == standing ? std::abs(line.used.value_or(0) - line.entitled.value_or(0))
                                                 : 0;
        });
    };
    const Line* over = furthest(Standing::over);
    const Line* under = furthest(Standing::under);
    return element(
               "p", "finding",
               over != nullptr ? "Furthest over: " + against_share(*over) : "No account is over its share.") +
           (under != nullptr ? element("p", "finding", "Furthest under: " + against_share(*under)) : Html());
}

Html notes_of(const Report& report) {
    Html items;
    for (const std::string& note : report.notes) {
        items += element("li", note);
    }
    return items.empty() ? items : element("ul", "notes", items);
}

std::string decay_text(const ReportRequest& request) {
    return request.query.half_life ? "Recent work counts most: work from " +
                                         length_text(*request.query.half_life) + " earlier counts half."
                                   : "All work in the period counts equally.";
}

Html consumers_of(const Report& report) {
    constexpr std::size_t most = 8;
    Html lists;
    for (const auto& [key, lines] : report.consumers) {
        const char* title = key == "user"     ? "Users"
                            : key == "cgroup" ? "Services and containers"
                                              : "Commands";
        lists += element("div", element("h3", title) + ranking_chart(lines, most, report.scope.unit));
    }
    const Html rows = report.request.shares || report.request.only
                          ? Html()
                          : ranking_chart(report.lines, 12, report.scope.unit);
    return element("p", "caption",
                   "Parts of all that was charged in the period. Each list divides the same total.") +
           rows + element("div", "lists", lists);
}

Html glossary_of(const Report& report) {
    const ReportRequest& request = report.request;
    Html terms;
    const auto define = [&](const char* term, const std::string& meaning) {
        terms += element("dt", term) + element("dd", meaning);
    };
    define("Raw",
           "What the counters recorded, in " + unit_text(report.scope.unit) +
               (report.scope.unit.is_time()
                    ? "."
                    : ". k, M, G, T and P are thousands, millions, billions, trillions and quadrillions."));
    define("Charged",
           "What was received: neither interrupts nor time that a hypervisor stole. Time on a core that "
           "other work was using too is split between them, and kinds "
           "of core may be weighted.");
    define("Core-hours", "The CPU time that was charged. One core that is busy for an hour makes one.");
    if (request.spread) {
        define("Billed hours", "The row's own core-hours, and its part of those that are spread.");
    }
    if (report.scope.complete && request.compares) {
        define("Entitled", request.shares ? "The part of all usage that the account's shares stand for."
                                          : "An equal part for each row, as no shares were given.");
        define("Used", "The part of all usage that it took; idle time is nobody's. " + decay_text(request));
        define("Factor", request.algorithm == Algorithm::classic
                             ? "Slurm's classic fair-share factor. Above 0.5 is a claim to catch up, and "
                               "below is more than was due. Within a group, the others' usage counts too."
                             : "Slurm's Fair Tree factor, a rank: 1 has the best claim to more.");
    }
    if (request.price) {
        define("Cost",
               "In proportion to the row's own charges, whatever their age. The column adds up to the total "
               "exactly.");
    }
    if (request.shares && !request.only) {
        define("(unmatched)", "Work of users and services that belong to no account.");
    }
    if (const Amount all = report.total.charged; all.estimated() || all.partial()) {
        define("~ and *", "An estimate, and a count for only a part of the time.");
    }
    return element("dl", terms);
}

Html body_of(const Report& report) {
    const Span& period = report.scope.period;
    const bool brief = period.length() < std::chrono::hours(1);
    Html body = element(
        "header", element("h1", report.request.only ? "CPU usage of " + element("bdi", *report.request.only)
                                                    : Html("CPU usage by " + noun_of(report.request))) +
                      element("p", "caption",
                              element("bdi", report.scope.subject) + " · " + date_text(period.start, brief) +
                                  " to " + date_text(period.end, brief)));
    body += cards_of(report) + notes_of(report);
    if (report.timeline && report.total.charged.value > 0) {
        if (report.request.shares) {
            body += section("Entitled against used", finding_of(report) +
                                                         element("p", "caption", decay_text(report.request)) +
                                                         shares_chart(report));
        }
        body += section("Usage over time", timeline_chart(report, *report.timeline));
        body += section("Top consumers", consumers_of(report));
    }
    return body + section("The figures", figures_table(report) + glossary_of(report));
}

}  // namespace

std::string page_of(const Report& report) {
    const Html head = element("title", "CPU usage: " + report.scope.subject) +
                      element("style", Html::trusted(style_sheet[0]));
    return (Html::trusted(prologue) + head + Html::trusted("</head>\n") +
            element("body", element("main", body_of(report))) + Html::trusted("</html>\n"))
        .markup();
}

}  // namespace cpc::client
