#include "sharing/report/page_parts.hpp"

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

Html indented_name(const Report& report, std::size_t line) {
    const Account* account = report.account(line);
    const std::size_t depth = account != nullptr ? std::min<std::size_t>(account->depth, 6) : 0;
    return Html::element("div",
                         {{"class", "name"}, {"style", "padding-left:" + std::to_string(depth) + "em"}},
                         name_html(report.lines[line]));
}

std::string class_of(const Report& report, std::size_t line) {
    const Account* account = report.account(line);
    return account != nullptr && !account->children.empty() ? "parent"
           : report.lines[line].is_party()                  ? ""
                                                            : "aside";
}

bool is_shown(const Line& line) {
    return line.is_party() || line.raw.value() > 0;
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

Html name_html(const Line& line) {
    return Html::element("bdi", {{"dir", "ltr"}, {"title", line.cgroup.value_or(line.label())}},
                         line.label());
}

std::string amount_text(const Sum& sum, const Unit& unit) {
    constexpr Count hour = 3'600'000'000'000;
    Cell cell = cell_of(sum);
    // CPU time is bought by the hour, however many days of it there are.
    if (unit.is_time() && sum.value() >= 100 * hour) {
        const std::string hours = to_decimal((sum.value() + hour / 2) / hour);
        cell.value = grouped(hours, hours.size()) + " h";
    } else if (unit.is_time() && sum.value() >= hour) {
        cell.value = fixed(fraction_of(sum.value(), hour), 1) + " h";
    }
    return table_text(cell, style_of(unit));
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
    for (std::size_t index = 0; index < report.lines.size(); ++index) {
        const Line& line = report.lines[index];
        if (!is_shown(line)) {
            continue;
        }
        const char* fill = !line.is_party()                      ? "fill rest"
                           : standing_of(line) == Standing::over ? "fill excess"
                                                                 : "fill";
        Html track = placed(fill, "width", line.used.value_or(0) / widest);
        if (line.entitled) {
            track += placed("mark", "left", *line.entitled / widest);
        }
        rows += element("div", "row " + class_of(report, index),
                        indented_name(report, index) + element("div", "track", track) +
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

Html ranking_chart(const std::vector<Line>& lines, std::size_t most, const Unit& unit) {
    std::vector<Line> shown;
    Line rest = {.kind = Line::Kind::other, .name = "All the rest"};
    Count total = 0;
    Count widest = 0;
    for (const Line& line : lines) {
        total += line.own.value();
        if (line.is_party() && shown.size() < most) {
            shown.push_back(line);
            widest = std::max(widest, line.own.value());
        } else {
            rest.own += line.own;
        }
    }
    if (rest.own.value() > 0) {
        shown.push_back(rest);
    }

    Html rows;
    for (const Line& line : shown) {
        const Html bar =
            line.is_party() ? placed("fill", "width", fraction_of(line.own.value(), widest)) : Html();
        const bool counted = line.own.amount().counted();
        rows += element(
            "div", line.is_party() ? "row" : "row aside",
            element("div", "name", name_html(line)) + element("div", "track", bar) +
                element("div", "number amount", amount_text(line.own, unit)) +
                element("div", "number", counted ? percent_text(fraction_of(line.own.value(), total)) : "-"));
    }
    return element("div", "ranking", rows);
}

Html figures_table(const Report& report) {
    // Accounts are all listed, since somebody chose them; the rest can run to many thousands.
    constexpr std::size_t most_parties = 50;
    const Request& request = report.request;
    const bool nested = std::any_of(report.lines.begin(), report.lines.end(), [](const Line& line) {
        return line.own.value() != line.charged.value();
    });
    const auto cells = [&](const char* tag, const std::vector<std::string>& texts) {
        const bool compared = report.survey.complete;
        const std::vector<bool> wanted = {
            request.shares.has_value(), true, true, compared, compared, compared, request.price.has_value(),
            request.price && nested};
        Html html;
        for (std::size_t column = 0; column < texts.size(); ++column) {
            html += wanted.at(column) ? element(tag, texts[column]) : Html();
        }
        return html;
    };
    const auto row = [&](const std::string& classes, const Html& name, const Line& line,
                         const Account* account) {
        const bool only_holds = account != nullptr && !account->children.empty() && line.own.value() == 0;
        return element(
            "tr", classes,
            element("th", name) +
                cells(
                    "td",
                    {account != nullptr ? std::to_string(account->shares) : "",
                     amount_text(line.raw, report.survey.unit), amount_text(line.charged, report.survey.unit),
                     line.entitled ? percent_text(*line.entitled) : "",
                     line.used ? percent_text(*line.used) : "", line.factor ? fixed(*line.factor, 3) : "",
                     line.cost && !only_holds ? cost_text(*line.cost) : "",
                     line.subtotal && classes == "parent" ? cost_text(*line.subtotal) : ""}));
    };

    Html body;
    Line rest;
    std::size_t index = 0;
    for (; index < report.lines.size() && report.lines[index].is_party(); ++index) {
        const Line& line = report.lines[index];
        if (request.shares || index < most_parties) {
            body += row(class_of(report, index), indented_name(report, index), line, report.account(index));
            continue;
        }
        rest.raw += line.raw;
        rest.charged += line.charged;
        rest.used = line.used ? rest.used.value_or(0) + *line.used : rest.used;
        rest.cost = line.cost ? rest.cost.value_or(0) + *line.cost : rest.cost;
    }
    if (!request.shares && index > most_parties) {
        body += row("aside", std::to_string(index - most_parties) + " more", rest, nullptr);
    }
    for (; index < report.lines.size(); ++index) {
        if (is_shown(report.lines[index])) {
            body += row("aside", indented_name(report, index), report.lines[index], nullptr);
        }
    }
    const Html head =
        element("th", "noun", noun_of(request)) +
        cells("th", {"Shares", "Raw", "Charged", "Entitled", "Used", "Factor", "Cost", "Subtotal"});
    return element("div", "scroll",
                   element("table", element("thead", element("tr", head)) + element("tbody", body) +
                                        element("tfoot", row("", "Total", report.total, nullptr))));
}

}  // namespace cpc::client
