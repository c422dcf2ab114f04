#include "querying/top/table.hpp"

#include "output/readable.hpp"
#include "wire/json_writer.hpp"

namespace cpc::client::top {

LineTable::LineTable(const Picture& picture, const Settings& settings)
    : frame(picture.rows(settings.by())), fields(fields_of(frame, settings)) {
    if (!picture.other_time.empty()) {
        caveats.push_back(picture.other_time);
    }
    const bool lists_names =
        settings.by() == "thread" || settings.by() == "process" || settings.by() == "command";
    if (const auto note = note_on_cut_name(settings.search); note && lists_names) {
        caveats.push_back(*note);
    }
    std::vector<Line> groups = group(frame, settings.by());
    if (settings.by() == "process") {
        attach_threads(groups, picture.grouped ? picture.thread_totals : picture.threads);
    }
    std::erase_if(groups, [&](const Line& line) { return !matches(line, settings.search); });
    sort_lines(groups, fields, settings);
    for (Line& line : groups) {
        std::vector<Line> threads = std::move(line.threads);
        const bool expanded = settings.expand_all != settings.toggled.contains(line.key);
        lines.push_back(std::move(line));
        for (std::size_t thread = 0; expanded && thread < threads.size(); ++thread) {
            threads[thread].title.insert(0, thread + 1 == threads.size() ? "└─ " : "├─ ");
            lines.push_back(std::move(threads[thread]));
        }
    }
}

Sheet sheet_of(const LineTable& table) {
    Sheet sheet = {.rows = table.lines.size(), .marks = true, .notes = table.caveats};
    sheet.notes.insert(sheet.notes.end(), table.frame.notes.begin(), table.frame.notes.end());
    const auto add = [&](const std::string& key, Style style, auto read, const char* group = "") {
        sheet.columns.push_back(
            {key, "", style, [&table, read](std::size_t row) { return read(table.lines[row]); }, group});
    };
    for (const auto& [key, id] :
         {std::pair{"tid", &Entry::tid}, {"pid", &Entry::pid}, {"uid", &Entry::uid}, {"cpu", &Entry::cpu}}) {
        add(key, Style::number, [member = id](const Line& line) { return cell_of(line.entry.*member); });
    }
    for (const auto& [key, text] : {std::pair{"name", &Entry::name}, {"cgroup", &Entry::cgroup}}) {
        add(key, Style::name, [member = text](const Line& line) {
            return (line.entry.*member).empty() ? Cell{} : Cell{line.entry.*member};
        });
    }
    add("exited_tasks", Style::number, [](const Line& line) { return Cell{Count{line.exited_tasks}}; });
    add("other", Style::text, [](const Line& line) { return Cell{line.entry.other}; });
    for (std::size_t event = 0; event < table.frame.events.size(); ++event) {
        add(
            table.frame.events[event].name, Style::count,
            [event](const Line& line) { return cell_of(line.entry.counts.at(event)); }, "counts");
    }
    const Frame& frame = table.frame;
    const Span period = {WallTime(Duration(frame.start_ns)), WallTime(Duration(frame.end_ns))};
    sheet.members = [&frame, period, notes = sheet.notes](JsonWriter& json) {
        write_span(json.key("period"), period);
        json.key("elapsed_ns").integer(frame.elapsed_ns).key("notes").strings(notes);
    };
    sheet.csv_columns = span_columns("period", "", [period](std::size_t) { return period; });
    return sheet;
}

}  // namespace cpc::client::top
