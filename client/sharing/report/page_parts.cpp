#include "sharing/report/page_parts.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "output/formats.hpp"
#include "output/readable.hpp"
#include "sharing/report/wording.hpp"

namespace cpc::client {
namespace {

/// Commas between the thousands of a number's first `digits`.
std::string grouped(std::string number, std::size_t digits) {
    for (; digits > 3; digits -= 3) {
        number.insert(digits - 3, 1, ',');
    }
    return number;
}

/// An element whose place or size is a fraction of its track.
Html placed(const char* classes, const char* property, double fraction) {
    return Html::element(
        "i", {{"class", classes}, {"style", std::string(property) + ':' + fixed(fraction * 100, 2) + "%"}});
}

Html indented_name(const Line& line, const Report& report, NameLength length) {
    const std::size_t depth =
        std::min<std::size_t>(line.depth() - std::min(line.depth(), report.top_depth()), 6);
    return Html::element("div", {{"class", "name"}, {"style", fmt::format("padding-left:{}em", depth)}},
                         name_html(line, length));
}

std::string class_of(const Line& line) {
    return line.account != nullptr && !line.account->children.empty() ? "parent"
           : line.is_party()                                          ? ""
                                                                      : "aside";
}

bool is_shown(const Line& line) {
    return line.is_party() || line.raw.value > 0 || line.is_withheld();
}

Html verdict_of(const Line& line) {
    const double ratio = line.used.value_or(0) / line.entitled.value_or(1);
    switch (standing_of(line)) {
        case Standing::over:
            return element("span", "over", fixed(ratio, ratio < 10 ? 1 : 0) + "× its share");
        case Standing::under:
            return element("span", "under",
                           ratio > 0 ? percent_text(ratio) + " of its share" : "nothing used");
        case Standing::even:
            return element("span", "even", "about its share");
        default:
            return element("span", line.is_party() ? "not counted" : "in no account");
    }
}

}  // namespace

Html name_html(const Line& line, NameLength length) {
    std::string whole;
    for (const Line::Key& key : line.keys) {
        whole += (whole.empty() ? "" : ", ") + key.text.value_or(key.name());
    }
    return Html::element("bdi", {{"dir", "ltr"}, {"title", whole.empty() ? line.shown_name() : whole}},
                         length == NameLength::label && !line.label.empty() ? line.label : line.shown_name());
}

std::string amount_text(const Amount& sum, const EventStatus& unit) {
    constexpr Count hour = 3'600'000'000'000;
    Cell cell = cell_of(sum);
    // CPU time is bought by the hour, however many days of it there are.
    if (unit.is_time() && sum.value >= 100 * hour) {
        const std::string hours = to_decimal((sum.value + hour / 2) / hour);
        cell.value = grouped(hours, hours.size()) + " h";
    } else if (unit.is_time() && sum.value >= hour) {
        cell.value = fixed(fraction_of(sum.value, hour), 1) + " h";
    }
    return table_text(cell, unit.style());
}

std::string hours_text(const Amount& time) {
    const std::string hours = core_hours_text(time.value);
    return time.known() ? grouped(hours, hours.find('.')) : "-";
}

std::string percent_text(double fraction) {
    return fraction > 0 && fraction < 0.0005 ? "<0.1%" : fixed(fraction * 100, 1) + "%";
}

std::string cost_text(Count hundredths) {
    const std::string text = money_text(hundredths);
    return grouped(text, text.find('.'));
}

double fraction_of(Count part, Count whole) {
    return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
}

Standing standing_of(const Line& line) {
    if (!line.used || !line.entitled) {
        return Standing::unknown;
    }
    const double ratio = *line.used / *line.entitled;
    return ratio > 1.1 ? Standing::over : ratio < 0.9 ? Standing::under : Standing::even;
}

Html shares_chart(const Report& report) {
    double widest = 0;
    for (const Line& line : report.lines) {
        widest = std::max({widest, line.used.value_or(0), line.entitled.value_or(0)});
    }
    Html rows = element("div", "row head",
                        element("div", "Account") + element("div", "track-head", "") +
                            element("div", "number", "Entitled") + element("div", "number", "Used") +
                            element("div", "verdict", ""));
    for (const Line& line : report.lines) {
        if (!is_shown(line) || line.is_withheld()) {
            continue;
        }
        const char* fill = !line.is_party()                      ? "fill rest"
                           : standing_of(line) == Standing::over ? "fill excess"
                                                                 : "fill";
        Html track = placed(fill, "width", line.used.value_or(0) / widest);
        if (line.entitled) {
            track += placed("mark", "left", *line.entitled / widest);
        }
        rows += element("div", "row " + class_of(line),
                        indented_name(line, report, NameLength::label) + element("div", "track", track) +
                            element("div", "number", line.entitled ? percent_text(*line.entitled) : "-") +
                            element("div", "number", line.used ? percent_text(*line.used) : "-") +
                            element("div", "verdict", verdict_of(line)));
    }
    const auto key = [](const char* swatch, const char* meaning) {
        return element("li", element("i", swatch, "") + meaning);
    };
    return element("ul", "legend",
                   key("fill", "Used") + key("fill excess", "Used, and over its share") +
                       key("mark", "Entitled")) +
           element("div", "shares", rows);
}

Html ranking_chart(const Lines& lines, std::size_t most, const EventStatus& unit) {
    const std::size_t shown = std::min<std::size_t>(most, std::ranges::count_if(lines, &Line::is_party));
    Amount rest;
    Count total = 0;
    for (std::size_t index = 0; index < lines.size(); ++index) {
        total += lines[index].own.value;
        rest += index < shown ? Amount() : lines[index].own;
    }
    const auto row = [&](const char* classes, const Html& name, const Html& bar, const Amount& amount) {
        return element("div", classes,
                       element("div", "name", name) + element("div", "track", bar) +
                           element("div", "number amount", amount_text(amount, unit)) +
                           element("div", "number",
                                   amount.known() ? percent_text(fraction_of(amount.value, total)) : "-"));
    };
    Html rows;
    for (std::size_t index = 0; index < shown; ++index) {
        const Line& line = lines[index];
        rows += row("row", name_html(line),
                    placed("fill", "width", fraction_of(line.own.value, lines.front().own.value)), line.own);
    }
    return element("div", "ranking",
                   rows + (rest.value > 0 ? row("row aside", "All the rest", Html(), rest) : Html()));
}

Html figures_table(const Report& report) {
    const ReportRequest& request = report.request;
    const bool nested = std::ranges::any_of(
        report.lines, [](const Line& line) { return line.own.value != line.charged.value; });
    const auto cells = [&](const char* tag, const std::vector<std::string>& texts) {
        const bool compared = report.scope.complete && request.compares;
        const std::vector<bool> wanted = {request.shares != nullptr,
                                          true,
                                          true,
                                          true,
                                          bool(request.spread),
                                          !compared,
                                          compared,
                                          compared,
                                          compared,
                                          request.price.has_value(),
                                          request.price && nested};
        Html html;
        for (std::size_t column = 0; column < texts.size(); ++column) {
            html += wanted.at(column) ? element(tag, texts[column]) : Html();
        }
        return html;
    };
    const auto row = [&](const std::string& classes, const Html& name, const Line& line) {
        const Account* account = line.account;
        const bool only_holds = account != nullptr && !account->children.empty() && line.own.value == 0;
        return element(
            "tr", classes,
            element("th", name) +
                cells("td",
                      {account != nullptr ? std::to_string(account->shares) : "",
                       amount_text(line.raw, report.scope.unit), amount_text(line.charged, report.scope.unit),
                       hours_text(line.charged_ns),
                       only_holds ? "" : hours_text({line.billed_ns, line.own_ns.marks}),
                       line.charged.known()
                           ? percent_text(fraction_of(line.charged.value, report.total.charged.value))
                           : "",
                       line.entitled ? percent_text(*line.entitled) : "",
                       line.used ? percent_text(*line.used) : "", line.factor ? fixed(*line.factor, 3) : "",
                       line.cost && !only_holds ? cost_text(*line.cost) : "",
                       line.subtotal && classes == "parent" ? cost_text(*line.subtotal) : ""}));
    };

    Html body;
    for (const Line& line : report.lines) {
        body += is_shown(line) ? row(class_of(line), indented_name(line, report, NameLength::whole), line)
                               : Html();
    }
    const Html head = element("th", "noun", noun_of(request)) +
                      cells("th", {"Shares", "Raw", "Charged", "Core-hours", "Billed hours", "Of total",
                                   "Entitled", "Used", "Factor", "Cost", "Subtotal"});
    const std::string missing = missing_text(report.scope);
    const std::string total = missing.empty() ? "Total" : "Total, with " + missing + " missing";
    return element("div", "scroll",
                   element("table", element("thead", element("tr", head)) + element("tbody", body) +
                                        element("tfoot", row("", total, report.total))));
}

}  // namespace cpc::client
