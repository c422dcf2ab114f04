#include "querying/listing/columns.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "querying/session/session.hpp"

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
    ColumnBuilder(std::shared_ptr<const Rows> rows, const Listing& listing)
        : rows_(std::move(rows)), listing_(listing), events_(rows_->answer().events()) {}

    std::vector<Column> build() {
        if (listing_.steps) {
            add_integer("start_ns", "FROM", CPCQ_ROW_STEP_START_NS, Style::time, "step");
            add_integer("end_ns", "", CPCQ_ROW_STEP_END_NS, Style::time, "step");
        }
        add_keys();
        add_load();
        add_counts();
        add_rates();
        if (listing_.by == CPCQ_BY_THREAD || listing_.by == CPCQ_BY_PROCESS) {
            add_task_details();
        }
        if (!of_cores(listing_.by)) {
            add_flag("other", "", CPCQ_ROW_OTHER, false);
        }
        return std::move(columns_);
    }

private:
    bool live() const { return listing_.kind != Listing::Kind::history; }

    bool several_kinds() const {
        const Answer& answer = rows_->answer();
        for (std::size_t row = 1; row < answer.rows(); ++row) {
            if (answer.text(row, CPCQ_ROW_KIND) != answer.text(0, CPCQ_ROW_KIND)) {
                return true;
            }
        }
        return false;
    }

    void add_keys() {
        switch (listing_.by) {
            case CPCQ_BY_THREAD:
                add_integer("tid", "TID", CPCQ_ROW_TID);
                [[fallthrough]];
            case CPCQ_BY_PROCESS:
                add_integer("pid", "PID", CPCQ_ROW_PID);
                add_integer("uid", "USER", CPCQ_ROW_UID, Style::user);
                [[fallthrough]];
            case CPCQ_BY_COMMAND:
                add_name("name", "", CPCQ_ROW_NAME);
                add_label("NAME", Style::name);
                break;
            case CPCQ_BY_CORE:
                add_integer("cpu", "CPU", CPCQ_ROW_CPU);
                add_name("kind", several_kinds() ? "KIND" : "", CPCQ_ROW_KIND);
                break;
            case CPCQ_BY_CORE_KIND:
                add_name("kind", "KIND", CPCQ_ROW_KIND);
                break;
            case CPCQ_BY_USER:
                add_integer("uid", "", CPCQ_ROW_UID);
                add_label("USER", Style::user);
                break;
            case CPCQ_BY_USER_CGROUP:
                add_integer("uid", "USER", CPCQ_ROW_UID, Style::user);
                [[fallthrough]];
            case CPCQ_BY_CGROUP:
                add_name("cgroup", "", CPCQ_ROW_CGROUP);
                add_label("CGROUP", Style::name);
                break;
        }
        if (live() && listing_.by == CPCQ_BY_THREAD) {
            add_integer("cpu", "CPU", CPCQ_ROW_CPU);
        } else if (live() && listing_.by == CPCQ_BY_PROCESS) {
            add_integer("threads", "THREADS", CPCQ_ROW_THREADS);
        }
    }

    void add_task_details() {
        if (live()) {
            bool any = false;
            for (std::size_t row = 0; row < rows_->answer().rows() && !any; ++row) {
                any = rows_->answer().integer(row, CPCQ_ROW_EXITED) == 1;
            }
            add_flag("exited", any ? "EXITED" : "", CPCQ_ROW_EXITED, std::nullopt);
        }
        add_name("cgroup", listing_.kind == Listing::Kind::tree ? "" : "CGROUP", CPCQ_ROW_CGROUP);
        if (listing_.by == CPCQ_BY_THREAD) {
            add_name("command", "", CPCQ_ROW_COMMAND);
            add_integer("thread_id", "", CPCQ_ROW_THREAD_ID);
        }
        add_integer("process_id", "", CPCQ_ROW_PROCESS_ID);
    }

    void add_load() {
        if (of_cores(listing_.by)) {
            add("", "%BUSY", Style::percent, [](const Rows& rows, std::size_t row) {
                const Amount busy = rows.count(row, CPCQ_CPU_TIME);
                const Amount idle = rows.idle(row, CPCQ_CPU_TIME);
                return quotient(busy, {busy.value + idle.value, idle.bits});
            });
            add("", "IDLE-TIME", Style::duration,
                [](const Rows& rows, std::size_t row) { return amount_cell(rows.idle(row, CPCQ_CPU_TIME)); });
        } else if (listing_.kind == Listing::Kind::interval) {
            const Amount elapsed = {rows_->answer().info()["elapsed_ns"].count().value_or(0), CPCQ_COUNTED};
            add("", "%CPU", Style::percent, [elapsed](const Rows& rows, std::size_t row) {
                return quotient(rows.count(row, CPCQ_CPU_TIME), elapsed);
            });
        }
    }

    void add_counts() {
        for (std::size_t event = 0; event < events_.size(); ++event) {
            add(
                events_[event], shown(event) ? event_heading(events_[event]) : "", style_of(events_[event]),
                [event](const Rows& rows, std::size_t row) { return amount_cell(rows.count(row, event)); },
                "counts");
        }
        for (std::size_t event = 0; listing_.charged && event < events_.size(); ++event) {
            const Answer& answer = rows_->answer();
            const bool telling = event == CPCQ_CPU_TIME ||
                                 answer.total(event, &Answer::charged).value != answer.total(event).value;
            add(
                events_[event], telling ? "CHARGED-" + event_heading(events_[event]) : "",
                style_of(events_[event]),
                [event](const Rows& rows, std::size_t row) { return amount_cell(rows.charged(row, event)); },
                "charged");
        }
        for (std::size_t event = 0; of_cores(listing_.by) && event < events_.size(); ++event) {
            add(
                events_[event], "", Style::count,
                [event](const Rows& rows, std::size_t row) { return amount_cell(rows.idle(row, event)); },
                "idle");
        }
    }

    /// Only events with the same modifiers make a rate: instructions:u over cycles would be no IPC.
    void add_rates() {
        for (const Rate& rate : rates) {
            for (std::size_t part = 0; part < events_.size(); ++part) {
                if (!events_[part].starts_with(rate.part)) {
                    continue;
                }
                const std::string modifiers = events_[part].substr(rate.part.size());
                const std::size_t whole =
                    std::find(events_.begin(), events_.end(), std::string(rate.whole) + modifiers) -
                    events_.begin();
                if (whole < events_.size() && shown(part) && shown(whole)) {
                    add("", std::string(rate.heading) + modifiers, rate.style,
                        [part, whole](const Rows& rows, std::size_t row) {
                            return quotient(rows.count(row, part), rows.count(row, whole));
                        });
                }
            }
        }
    }

    /// An event that no row has is explained in a note instead.
    bool shown(std::size_t event) const {
        for (std::size_t row = 0; row < rows_->answer().rows(); ++row) {
            if (rows_->answer().count(row, event).counted()) {
                return true;
            }
        }
        return event <= CPCQ_MIGRATIONS;
    }

    template <class Read>
    void add(const std::string& key, const std::string& heading, Style style, Read read,
             const char* group = "") {
        columns_.push_back(
            {key, heading, style, [rows = rows_, read](std::size_t row) { return read(*rows, row); }, group});
    }

    void add_integer(const char* key, const char* heading, cpcq_field field, Style style = Style::number,
                     const char* group = "") {
        add(
            key, heading, style,
            [field](const Rows& rows, std::size_t row) { return cell_of(rows.integer(row, field)); }, group);
    }

    void add_flag(const char* key, const char* heading, cpcq_field field, std::optional<bool> otherwise) {
        add(key, heading, Style::text, [field, otherwise](const Rows& rows, std::size_t row) {
            const auto value = rows.integer(row, field);
            return value ? Cell{*value != 0} : cell_of(otherwise);
        });
    }

    void add_name(const char* key, const char* heading, cpcq_field field) {
        add(key, heading, Style::name, [field](const Rows& rows, std::size_t row) {
            const auto text = rows.text(row, field);
            return text ? Cell{std::string(*text)} : Cell{};
        });
    }

    /// A table's view of the column just added, which also names the rows that are sums.
    void add_label(const char* heading, Style style) {
        add("", heading, style, [key = columns_.back().cell](const Rows& rows, std::size_t row) {
            if (row == rows.size() || rows.integer(row, CPCQ_ROW_OTHER) == 1) {
                return Cell{std::string(row == rows.size() ? "(total)" : "(other)")};
            }
            return key(row);
        });
    }

    std::shared_ptr<const Rows> rows_;
    const Listing& listing_;
    std::vector<std::string> events_;
    std::vector<Column> columns_;
};

}  // namespace

std::vector<Column> columns_of(const std::shared_ptr<const Rows>& rows, const Listing& listing) {
    return ColumnBuilder(rows, listing).build();
}

Cell amount_cell(const Amount& amount) {
    return amount.counted() ? Cell{amount.value, amount.scaled(), amount.partial()} : Cell{};
}

Cell quotient(const Amount& part, const Amount& whole) {
    if (!part.counted() || !whole.counted() || whole.value == 0) {
        return {};
    }
    return {static_cast<double>(part.value) / static_cast<double>(whole.value),
            part.scaled() || whole.scaled(), part.partial() || whole.partial()};
}

std::string event_heading(std::string event) {
    std::transform(event.begin(), event.end(), event.begin(),
                   [](unsigned char letter) { return static_cast<char>(std::toupper(letter)); });
    return event == "CONTEXT-SWITCHES" ? "SWITCHES" : event;
}

Style style_of(std::string_view event) {
    return event == "cpu-time" || event == "cpu-clock" || event == "task-clock" ? Style::duration
                                                                                : Style::count;
}

}  // namespace cpc::client
