#include "querying/top/screen.hpp"

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>

#include "base/text.hpp"
#include "output/formats.hpp"
#include "output/printable.hpp"
#include "output/short_names.hpp"

namespace cpc::client::top {
namespace {

/// Widens the columns to the longest number in each. A user without a name is a number too.
std::vector<LineField> widen_fields(std::vector<LineField> fields, std::span<const Line> lines) {
    for (LineField& field : fields) {
        for (const Line& line : lines) {
            const std::string text = table_text(field.cell(line), field.style);
            if (!field.is_text() || (field.style == Style::user && parse_count(text))) {
                field.width = std::max(field.width, text.size());
            }
        }
    }
    return fields;
}

std::vector<LineField> fit_fields(std::vector<LineField> fields, const std::string& sorted,
                                  std::size_t width) {
    const auto needed = [&] {
        return std::accumulate(fields.begin(), fields.end(), fields.size() - 1,
                               [](std::size_t sum, const LineField& field) { return sum + field.width; });
    };
    const auto expendable = [&](const LineField& field) {
        return field.key == sorted ? 0 : field.expendable;
    };
    while (needed() > width) {
        const auto least = std::max_element(
            fields.rbegin(), fields.rend(),
            [&](const LineField& a, const LineField& b) { return expendable(a) < expendable(b); });
        if (expendable(*least) == 0) {
            break;
        }
        fields.erase(std::next(least).base());
    }
    fields.back().width = width - std::min(width, needed() - fields.back().width);
    return fields;
}

std::string place(const std::string& text, const LineField& field) {
    return fitted(text, field.width, field.is_text() ? Align::left : Align::right);
}

void add_wrapped(Screen& screen, const std::string& text, Ink ink, std::size_t width) {
    std::string row;
    for (const std::string& word : split(printable(text).text, ' ')) {
        if (!row.empty() && row.size() + 1 + word.size() > width) {
            screen.push_back({{std::exchange(row, {}), ink}});
        }
        row += (row.empty() ? "" : " ") + word;
    }
    screen.push_back({{row, ink}});
}

}  // namespace

Screen draw_table(const LineTable& table, const Settings& settings, std::size_t width, std::size_t first,
                  std::size_t count, std::optional<std::size_t> selected) {
    const auto shown = std::span(table.lines).subspan(first, std::min(count, table.lines.size() - first));
    const std::vector<LineField> fields = fit_fields(widen_fields(table.fields, shown), settings.sort, width);
    std::set<std::string> titles;
    for (const Line& line : has_long_names(settings) ? std::span(table.lines) : std::span<const Line>()) {
        titles.insert(line.title);
    }
    const auto short_titles = shortened_names(titles, fields.back().width);
    Screen screen(1);
    for (const LineField& field : fields) {
        screen[0].push_back(
            {place(field.heading, field), field.key == settings.sort ? Ink::sorted : Ink::heading});
        screen[0].push_back({&field == &fields.back() ? "" : " ", Ink::heading});
    }
    for (std::size_t index = first; index < first + shown.size(); ++index) {
        const Line& line = table.lines[index];
        std::string text;
        for (const LineField& field : fields) {
            const bool shortened = &field == &fields.back() && short_titles.contains(line.title);
            text += (text.empty() ? "" : " ") +
                    place(shortened ? short_titles.at(line.title) : table_text(field.cell(line), field.style),
                          field);
        }
        screen.push_back({{text, index == selected        ? Ink::selected
                                 : line.exited_tasks != 0 ? Ink::warning
                                                          : Ink::plain}});
    }
    return screen;
}

Screen draw_page(const std::vector<std::string>& lines, std::size_t width, std::size_t height) {
    Screen screen;
    for (const std::string& line : lines) {
        const Ink ink = screen.empty() ? Ink::strong : Ink::plain;
        if (printable(line).width <= width) {
            screen.push_back({{line, ink}});
        } else {
            add_wrapped(screen, line, ink, width);
        }
    }
    screen.resize(std::min(screen.size(), std::max<std::size_t>(height, 1) - 1));
    screen.push_back({{"Press any key.", Ink::faint}});
    return screen;
}

Screen draw_notes(const Picture& picture, const LineTable& table, std::size_t width) {
    Screen screen;
    if (!picture.trouble.empty()) {
        add_wrapped(screen, picture.trouble, Ink::warning, width);
    } else if (table.frame.elapsed_ns == 0) {
        add_wrapped(screen, "Waiting for the first interval.", Ink::faint, width);
    }
    for (const std::string& caveat : table.caveats) {
        add_wrapped(screen, caveat, Ink::warning, width);
    }
    for (const std::string& warning : picture.host.warnings) {
        add_wrapped(screen, warning, Ink::warning, width);
    }
    for (const std::string& note : table.frame.event_notes) {
        // The header names the events already, so a note that is too long for one line leaves them out.
        const std::size_t names = note.size() > width ? note.find(": ") + 2 : 0;
        screen.push_back({{fitted(note.substr(names), width), Ink::faint}});
    }
    for (const std::string& note : table.frame.notes) {
        add_wrapped(screen, note, Ink::faint, width);
    }
    return screen;
}

}  // namespace cpc::client::top
