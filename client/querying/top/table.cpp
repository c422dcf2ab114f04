#include "querying/top/table.hpp"

#include <algorithm>

#include "output/readable.hpp"
#include "wire/json_writer.hpp"

namespace cpc::client::top {
namespace {

/// The frame's entries that are within the scope and that `keep` accepts.
template <class Keep>
Frame part_of(const Frame& frame, const Settings& settings, Keep keep) {
    Frame part;
    std::ranges::copy_if(frame.entries, std::back_inserter(part.entries), [&](const Entry& entry) {
        const std::optional<Scope>& scope = settings.scope;
        return (!scope || key_of(entry, settings.views.at(scope->view).by) == scope->key) && keep(entry);
    });
    return part;
}

std::vector<Line> task_lines(const Picture& picture, const Frame& frame, const Settings& settings) {
    const auto all = [](const Entry&) { return true; };
    std::vector<Line> lines =
        settings.scope ? group(part_of(frame, settings, all), settings.by()) : group(frame, settings.by());
    if (settings.by() == "process") {
        const Frame& threads = picture.grouped ? picture.thread_totals : picture.threads;
        settings.scope ? attach_threads(lines, part_of(threads, settings, all))
                       : attach_threads(lines, threads);
    }
    std::erase_if(lines, [&](const Line& line) { return !matches(line, settings.search); });
    if (!settings.search.empty()) {
        // A line of exited tasks sums many workloads. If its name does not match, a part of it still may.
        const auto exited_there = [&](const Entry& entry) {
            return entry.exited_threads != 0 && matches_workload(entry, settings.search);
        };
        for (Line& line : group(part_of(frame, settings, exited_there), settings.by())) {
            if (std::ranges::count(lines, line.key, &Line::key) == 0) {
                lines.push_back(std::move(line));
            }
        }
    }
    return lines;
}

}  // namespace

LineTable::LineTable(const Picture& picture, const Settings& settings)
    : frame(picture.rows(settings.by())), fields(fields_of(frame, settings)), by(settings.by()) {
    if (!picture.other_time.empty()) {
        caveats.push_back(picture.other_time);
    }
    const bool lists_names = settings.lists_tasks() || by == "command";
    if (const auto note = note_on_cut_name(settings.search); note && lists_names) {
        caveats.push_back(*note);
    }
    std::vector<Line> groups =
        settings.lists_tasks() ? task_lines(picture, frame, settings) : group(frame, by);
    if (by == "cgroup") {
        name_cgroups(groups);
    }
    if (!settings.lists_tasks()) {
        std::erase_if(groups, [&](const Line& line) { return !matches(line, settings.search); });
    }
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
    for (const auto* notes : {&table.frame.event_notes, &table.frame.notes}) {
        sheet.notes.insert(sheet.notes.end(), notes->begin(), notes->end());
    }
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
    for (const SharedDimension& key :
         is_workload_key(table.by) ? Settings().keys_for(table.by).keys : std::vector<SharedDimension>()) {
        for (const Field& field : key->fields) {
            add(field.name, Style::name,
                [name = field.name](const Line& line) { return cell_of(line.entry.value_of(name)); });
        }
    }
    sheet.late_columns = {{"in_containers", "", Style::text, [&table](std::size_t row) {
                               return table.lines[row].entry.in_container ? Cell{std::string("all")} : Cell{};
                           }}};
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
