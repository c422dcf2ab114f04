#include "querying/listing/columns.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <span>

#include "model/workload_keys.hpp"
#include "querying/listing/key_names.hpp"

namespace cpc::client {
namespace {

struct Rate {
    std::string_view heading;
    std::string_view part;
    std::string_view whole;
    Style style;
};

constexpr std::array<Rate, 7> rates = {{
    {"IPC", "instructions", "cycles", Style::ratio},
    {"IPC", "instructions", "cpu-cycles", Style::ratio},
    {"%MISS", "cache-misses", "cache-references", Style::percent},
    {"%BR-MISS", "branch-misses", "branches", Style::percent},
    {"%BR-MISS", "branch-misses", "branch-instructions", Style::percent},
    {"%L1D-MISS", "L1-dcache-load-misses", "L1-dcache-loads", Style::percent},
    {"%LLC-MISS", "LLC-load-misses", "LLC-loads", Style::percent},
}};

class ColumnBuilder {
public:
    ColumnBuilder(const Table& table, const Listing& listing) : table_(table), listing_(listing) {}

    std::vector<Column> build() {
        if (listing_.step) {
            columns_ = span_columns("step", "FROM",
                                    [&table = table_](std::size_t row) { return table.head(row).step; });
        }
        const std::size_t first_field = columns_.size();
        add_fields(FieldPlace::leading);
        name_sums(first_field);
        add_load();
        add_counts();
        add_rates();
        if (listing_.format == Format::table) {
            add_fields(FieldPlace::late);
        }
        add_fields(FieldPlace::trailing);
        if (!of_cores()) {
            add("other", "", Style::text, [](const Table& table, std::size_t row) {
                return Cell{table.head(row).kind != Row::Kind::keyed};
            });
        }
        for (const std::string& key : table_.keys) {
            if (listing_.kind == Listing::Kind::history && !table_.has_column(key)) {
                add(key, "", Style::name,
                    [key](const Table& table, std::size_t row) { return cell_of(table.key_text(row, key)); });
            }
        }
        return std::move(columns_);
    }

    std::vector<Column> build_late() {
        add_fields(FieldPlace::late);
        return std::move(columns_);
    }

private:
    /// Keys stand before the counts, and what only describes a task follows them. The late fields are
    /// Sheet::late_columns.
    enum class FieldPlace { leading, trailing, late, none };

    bool of_cores() const { return table_.has_column("kind"); }
    bool of_tasks() const { return table_.has_column("pid"); }

    template <class Holds>
    bool any_row(Holds holds) const {
        for (std::size_t row = 0; row < table_.rows(); ++row) {
            if (holds(row)) {
                return true;
            }
        }
        return false;
    }

    FieldPlace place_of(const std::string& field) const {
        // The time of a cgroup's removal is in no listing, since only totals have it.
        if (field == "removed_ns" || field == "cgroup_name") {
            return FieldPlace::none;
        }
        if (field == "ppid" || field == "parent" || field == "in_containers" || field == "container_in") {
            return FieldPlace::late;
        }
        const bool describes =
            field == "cgroup" || field == "command" || field == "exited" || is_unique_id(field);
        return describes && !(field == "cgroup" && table_.has_key(field)) ? FieldPlace::trailing
                                                                          : FieldPlace::leading;
    }

    static bool is_unique_id(const std::string& field) {
        return field == "thread_id" || field == "process_id";
    }

    /// Empty for a field that would tell the reader of a table nothing.
    std::string field_heading(const std::string& field) const {
        const auto differs = [&](std::size_t row) {
            const auto kind = table_.text(row, "kind");
            return kind && kind != table_.text(0, "kind");
        };
        const auto exited = [&](std::size_t row) { return table_.integer(row, "exited") == 1; };
        if (is_unique_id(field) || field == "in_containers" || field == "container_in" ||
            (field == "uid" && table_.has_column("user")) ||
            (field == "command" && !(table_.has_key(field) && table_.has_key("thread"))) ||
            (field == "cgroup" && listing_.kind == Listing::Kind::tree) ||
            (field == "kind" && table_.has_key("core") && !any_row(differs)) ||
            (field == "exited" && !any_row(exited))) {
            return "";
        }
        return field == "uid" ? "USER" : field == "name" && !of_tasks() ? "COMMAND" : heading_for(field);
    }

    void add_fields(FieldPlace place) {
        for (const auto& [name, type] : table_.columns) {
            if (place_of(name) != place) {
                continue;
            }
            const Style style = type == FieldType::number                            ? Style::number
                                : type == FieldType::uid                             ? Style::user
                                : type == FieldType::flag || name == "in_containers" ? Style::text
                                                                                     : Style::name;
            const std::string heading = field_heading(name);
            add(name, heading, style,
                [cell = field_cells(name, type, !heading.empty())](const Table&, std::size_t row) {
                    return row == total_row ? Cell{} : cell(row);
                });
        }
    }

    std::function<Cell(std::size_t)> field_cells(const std::string& field, FieldType type,
                                                 bool has_heading) const {
        const bool for_people = has_heading && listing_.format == Format::table;
        if (auto names = for_people ? short_name_cells(table_, field) : nullptr) {
            return names;
        }
        return [&table = table_, field, type, for_people](std::size_t row) {
            if (type == FieldType::uid && for_people && table.text(row, "in_containers") == "all") {
                return cell_of(table.text(row, "uid"));
            }
            if (type != FieldType::number && type != FieldType::uid && type != FieldType::flag) {
                return cell_of(table.text(row, field.c_str()));
            }
            const auto number = table.integer(row, field.c_str());
            return number && type == FieldType::flag ? Cell{*number != 0} : cell_of(number);
        };
    }

    /// A row that is a sum has no key to show, so a table says what it is: in each column of names from
    /// `first` on, or else in the column at `first`.
    void name_sums(std::size_t first) {
        const auto has_names = [](const Column& column) {
            return column.style == Style::name && !column.heading.empty();
        };
        const std::span fields = std::span(columns_).subspan(first);
        const bool any_names = std::ranges::any_of(fields, has_names);
        for (Column& column : fields) {
            if (listing_.format == Format::table &&
                (any_names ? has_names(column) : &column == fields.data())) {
                column.cell = [&table = table_, key = std::move(column.cell)](std::size_t row) {
                    const Cell cell = row == total_row ? Cell{std::string("(total)")} : key(row);
                    const bool lost = cell.value.index() == 0 && table.head(row).kind != Row::Kind::keyed;
                    return lost ? Cell{std::string("(other)")} : cell;
                };
            }
        }
    }

    static Amount amount(const Table& table, std::size_t row, std::size_t event, Part part = Part::raw) {
        return row == total_row ? table.total(event, part) : table.count(row, event, part);
    }

    void add_load() {
        if (of_cores()) {
            add("", "%BUSY", Style::percent, [](const Table& table, std::size_t row) {
                const Amount busy = table.count(row, cpu_time_column);
                return quotient(busy, table.count(row, cpu_time_column, Part::idle) += busy);
            });
            add("", "IDLE-TIME", Style::duration, [](const Table& table, std::size_t row) {
                return cell_of(table.count(row, cpu_time_column, Part::idle));
            });
        } else if (listing_.kind == Listing::Kind::interval) {
            add("", "%CPU", Style::percent, [](const Table& table, std::size_t row) {
                return quotient(table.count(row, cpu_time_column), {Count(table.elapsed.count())});
            });
        }
    }

    template <class Heading>
    void add_part(const char* group, Part part, Heading heading) {
        for (std::size_t event = 0; event < table_.events.size(); ++event) {
            const EventStatus& status = table_.events[event];
            add(
                status.name, heading(event, heading_for(status.name)), status.style(),
                [event, part](const Table& table, std::size_t row) {
                    return cell_of(amount(table, row, event, part));
                },
                group);
        }
    }

    void add_counts() {
        add_part("counts", Part::raw,
                 [&](std::size_t event, const std::string& name) { return shown(event) ? name : ""; });
        if (listing_.charged) {
            add_part("charged", Part::charged, [&](std::size_t event, const std::string& name) {
                const bool differs = table_.total(event, Part::charged).value != table_.total(event).value;
                return event == cpu_time_column || differs ? "CHARGED-" + name : "";
            });
        }
        if (of_cores()) {
            add_part("idle", Part::idle, [](std::size_t, const std::string&) { return ""; });
        }
    }

    /// Only events with the same modifiers make a rate: instructions:u over cycles would be no IPC.
    void add_rates() {
        for (const Rate& rate : rates) {
            for (std::size_t part = 0; part < table_.events.size(); ++part) {
                if (!table_.events[part].name.starts_with(rate.part)) {
                    continue;
                }
                const std::string modifiers = table_.events[part].name.substr(rate.part.size());
                const std::size_t whole = table_.event_index(std::string(rate.whole) + modifiers);
                if (shown(part) && shown(whole)) {
                    add("", std::string(rate.heading) + modifiers, rate.style,
                        [part, whole](const Table& table, std::size_t row) {
                            return quotient(amount(table, row, part), amount(table, row, whole));
                        });
                }
            }
        }
    }

    /// An event that no row has is explained in a note instead. A wait, or a part of the CPU time, is shown
    /// if it comes to 10 ms and 1% of the CPU time in some row.
    bool shown(std::size_t event) const {
        const bool side_time = event < table_.events.size() && is_side_time(table_.events[event].name);
        return event <= migrations_column || any_row([&](std::size_t row) {
                   const Amount amount = table_.count(row, event);
                   return side_time ? amount.value >=
                                          std::max<Count>(10'000'000,
                                                          table_.count(row, cpu_time_column).value / 100)
                                    : amount.known();
               });
    }

    template <class Read>
    void add(const std::string& key, const std::string& heading, Style style, Read read,
             const char* group = "") {
        columns_.push_back({key, heading, style,
                            [&table = table_, read](std::size_t row) { return read(table, row); }, group});
    }

    const Table& table_;
    const Listing& listing_;
    std::vector<Column> columns_;
};

}  // namespace

std::vector<Column> columns_of(const Table& table, const Listing& listing) {
    return ColumnBuilder(table, listing).build();
}

std::vector<Column> late_columns_of(const Table& table, const Listing& listing) {
    return ColumnBuilder(table, listing).build_late();
}

Cell quotient(const Amount& part, const Amount& whole) {
    if (!part.known() || !whole.known() || whole.value == 0) {
        return {};
    }
    return {static_cast<double>(part.value) / static_cast<double>(whole.value),
            part.estimated() || whole.estimated(), part.partial() || whole.partial()};
}

std::string heading_for(std::string name) {
    name.erase(0, name.starts_with(label_prefix) ? label_prefix.size() : 0);
    std::ranges::transform(name, name.begin(),
                           [](unsigned char letter) { return static_cast<char>(std::toupper(letter)); });
    static const std::map<std::string, std::string> shorter = {{"CONTEXT-SWITCHES", "SWITCHES"},
                                                               {"WAIT-TIME", "WAIT"},
                                                               {"INTERRUPT-TIME", "INTERRUPTS"},
                                                               {"STEAL-TIME", "STEAL"},
                                                               {"SYSTEM-TIME", "SYSTEM"}};
    return shorter.contains(name) ? shorter.at(name) : name;
}

}  // namespace cpc::client
