#include "querying/top/fields.hpp"

#include <algorithm>
#include <cmath>

#include "output/short_names.hpp"
#include "querying/listing/columns.hpp"

namespace cpc::client::top {
namespace {

class FieldList {
public:
    FieldList(const Frame& frame, const Settings& settings) : frame_(frame), settings_(settings) {}

    std::vector<LineField> build() {
        add_ids();
        if (settings_.totals) {
            add_event(cpu_time_column, "cpu", "TIME", 0);
        } else {
            fields_.push_back({"cpu", "%CPU", Style::percent, 6, 0,
                               [&frame = frame_](const Line& line) { return Cell{load_of(line, frame)}; }});
        }
        add_side_time("wait-time", "wait", "WAIT", 3);
        add_side_time("interrupt-time", "interrupts", "IRQ", 9);
        add_side_time("steal-time", "steal", "STEAL", 9);
        add_side_time("system-time", "system", "SYS", 9);
        const auto cycles = first_of({"cycles", "cpu-cycles"});
        const auto clock = cycles ? cycles : frame_.find_event("tsc");
        if (clock) {
            add_event(*clock, frame_.events[*clock].name, heading_for(frame_.events[*clock].name), 1);
        }
        const auto instructions = frame_.find_event("instructions");
        add_ratio("ghz", "GHz", cycles, cpu_time_column, 1, 4);
        add_ratio("ipc", "IPC", instructions, cycles, 1, 2);
        add_ratio("mpki", "MPKI", frame_.find_event("cache-misses"), instructions, 1000, 3);
        add_event(switches_column, "switches", "CSW", 5);
        add_event(migrations_column, "migrations", "MIG", 8);
        for (std::size_t event = migrations_column + 1; event < frame_.events.size(); ++event) {
            const std::string& name = frame_.events[event].name;
            if (event != clock && frame_.find_event(name) && !is_builtin(name)) {
                add_event(event, name, heading_for(name),
                          name == "instructions" || name.starts_with("cache-") ? 10 : 7);
            }
        }
        if (settings_.by() == "thread") {
            add_id("last-cpu", "CPU", &Entry::cpu, 3, 6);
        }
        fields_.push_back({"name", "NAME", Style::name, has_long_names(settings_) ? table_name_columns : 20,
                           0, [](const Line& line) { return Cell{line.title}; }});
        return std::move(fields_);
    }

private:
    std::optional<std::size_t> first_of(std::initializer_list<std::string_view> names) const {
        for (const std::string_view name : names) {
            if (const auto event = frame_.find_event(name)) {
                return event;
            }
        }
        return std::nullopt;
    }

    void add_id(const char* key, const char* heading, std::optional<std::int64_t> Entry::*id,
                std::size_t width, int expendable) {
        fields_.push_back({key, heading, Style::number, width, expendable,
                           [id](const Line& line) { return cell_of(line.entry.*id); }});
    }

    void add_ids() {
        if (!settings_.lists_tasks()) {
            return;
        }
        fields_.push_back(
            {"id", settings_.by() == "thread" ? "TID" : "PID", Style::number, 7, 0, [](const Line& line) {
                 return line.exited_tasks != 0 ? Cell{std::string("exited")}
                                               : cell_of(line.entry.tid ? line.entry.tid : line.entry.pid);
             }});
        fields_.push_back({"user", "USER", Style::user, 8, 4, [](const Line& line) {
                               return line.entry.uid ? Cell{user_text(line.entry)} : Cell{};
                           }});
    }

    void add_event(std::size_t event, const std::string& key, std::string heading, int expendable) {
        const double seconds = settings_.totals ? 0 : static_cast<double>(frame_.elapsed_ns) / 1e9;
        heading += settings_.totals ? "" : "/s";
        const Style style = event < frame_.events.size() ? frame_.events[event].style() : Style::count;
        fields_.push_back({key, heading, style, std::max<std::size_t>(heading.size(), 6), expendable,
                           [event, seconds](const Line& line) {
                               Amount amount = line.entry.counts.at(event);
                               if (seconds != 0) {
                                   amount.value = static_cast<Count>(
                                       std::round(static_cast<double>(amount.value) / seconds));
                               }
                               return cell_of(amount);
                           }});
    }

    /// Like %CPU, a part of the frame's time.
    void add_side_time(const char* name, const char* key, const std::string& heading, int expendable) {
        const auto event = frame_.find_event(name);
        if (event && settings_.totals) {
            add_event(*event, key, heading, expendable);
        } else if (event) {
            const Amount elapsed = {Count(frame_.elapsed_ns)};
            fields_.push_back({key, "%" + heading, Style::percent, 6, expendable, [=](const Line& line) {
                                   return quotient(line.entry.counts.at(*event), elapsed);
                               }});
        }
    }

    void add_ratio(const char* key, const char* heading, std::optional<std::size_t> part,
                   std::optional<std::size_t> whole, unsigned scale, int expendable) {
        if (part && whole) {
            fields_.push_back(
                {key, heading, Style::ratio, 6, expendable, [=](const Line& line) {
                     const Amount& amount = line.entry.counts.at(*part);
                     return quotient({amount.value * scale, amount.marks}, line.entry.counts.at(*whole));
                 }});
        }
    }

    const Frame& frame_;
    const Settings& settings_;
    std::vector<LineField> fields_;
};

}  // namespace

bool has_long_names(const Settings& settings) {
    return settings.by() == "cgroup" || is_workload_key(settings.by());
}

std::vector<LineField> fields_of(const Frame& frame, const Settings& settings) {
    return FieldList(frame, settings).build();
}

double load_of(const Line& line, const Frame& frame) {
    return static_cast<double>(line.entry.counts.at(cpu_time_column).value) /
           static_cast<double>(std::max<std::int64_t>(frame.elapsed_ns, 1));
}

void sort_lines(std::vector<Line>& lines, const std::vector<LineField>& fields, const Settings& settings) {
    const auto named = [&](const std::string& key) {
        return std::ranges::find_if(fields, [&](const LineField& field) { return field.key == key; });
    };
    const bool chosen = named(settings.sort) != fields.end();
    const LineField& field = *named(chosen ? settings.sort : "cpu");
    const bool ascending = (field.is_text() || field.style == Style::number) != (chosen && settings.reversed);
    std::vector<std::pair<Cell, Line*>> ranks;
    for (Line& line : lines) {
        sort_lines(line.threads, fields, settings);
        ranks.emplace_back(field.cell(line), &line);
    }
    std::ranges::sort(ranks, [&](const auto& a, const auto& b) {
        if (a.first.value == b.first.value) {
            return a.second->key < b.second->key;
        }
        return (a.first.value < b.first.value) == ascending;
    });
    std::vector<Line> sorted;
    sorted.reserve(lines.size());
    for (const auto& [cell, line] : ranks) {
        sorted.push_back(std::move(*line));
    }
    lines = std::move(sorted);
}

}  // namespace cpc::client::top
