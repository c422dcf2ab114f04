#include "querying/why/causes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "querying/listing/key_names.hpp"
#include "querying/session/row_names.hpp"

namespace cpc::client {
namespace {

constexpr const char* another_user = "another user";

Count field_ns(const Table& answer, std::size_t row, const char* field) {
    return static_cast<Count>(answer.integer(row, field).value_or(0));
}

std::string workload_name(const std::string& command, const std::string& cgroup) {
    // A bare "(other)" is the row that has lost its cgroup too.
    return command + (cgroup == "/" && command != "(other)" ? "" : " in " + cgroup);
}

/// The neighbour that has caused most of the row's wait behind neighbours, or else all of them.
Cause main_neighbour(const Table& answer, std::size_t row) {
    const Count all_ns = field_ns(answer, row, "neighbour_ns");
    if (const Count ns = field_ns(answer, row, "other_users_ns"); ns > all_ns / 2) {
        return {"neighbour", ns, another_user};
    }
    const auto path = answer.text(row, "culprit_cgroup");
    if (const Count ns = field_ns(answer, row, "culprit_ns"); path && ns > all_ns / 2) {
        const auto command = answer.text(row, "culprit_command");
        const auto names = cgroup_names(*path, answer.text(row, "culprit_cgroup_name"), answer.origin);
        return {"neighbour", ns, workload_name(command ? without_posing(*command) : "(other)", names[0])};
    }
    return {"neighbour", all_ns, "several neighbours"};
}

/// Adds all but the neighbours, and sorts.
std::vector<Cause> completed(std::vector<Cause> causes, const Table& answer, std::size_t row,
                             Siblings siblings) {
    const Count interrupts_ns = answer.count(row, answer.event_index("interrupt-time")).value;
    const Count steal_ns = answer.count(row, answer.event_index("steal-time")).value;
    const Count time_ns = answer.count(row, cpu_time_column).value;
    const Count kept_ns = answer.count(row, cpu_time_column, Part::charged).value + interrupts_ns + steal_ns;
    // The lengths of waits are lost with their causes.
    const char* unknown =
        answer.integer(row, "p99_ns") ? "waking an idle CPU, or not known" : "not kept in history";
    causes.insert(causes.end(),
                  {{"own", field_ns(answer, row, "own_ns"), "its own threads"},
                   {"throttled", field_ns(answer, row, "throttled_ns"), "its CPU limit"},
                   {"unknown", field_ns(answer, row, "unknown_ns"), unknown},
                   {"interrupts", interrupts_ns, "interrupts, while it ran", false},
                   {"steal", steal_ns, "the hypervisor, while it ran", false},
                   {"sibling", siblings == Siblings::charged ? time_ns - std::min(time_ns, kept_ns) : 0,
                    "a busy SMT sibling, while it ran", false}});
    std::erase_if(causes, [](const Cause& cause) { return cause.ns == 0; });
    std::ranges::stable_sort(causes, std::greater(), &Cause::ns);
    return causes;
}

}  // namespace

Siblings siblings_of(Session& session) {
    const Document status = session.status();
    bool shared = false;
    bool weighted = false;
    for (const Value& core : status.root()["cores"].members()) {
        shared = shared || core["core"].integer() != core["cpu"].integer();
        weighted = weighted || core["weight"].real() != 1.0;
    }
    return !shared ? Siblings::none : weighted ? Siblings::weighted : Siblings::charged;
}

Amount wait_of(const Table& answer, std::size_t row) {
    return answer.count(row, answer.event_index("wait-time"));
}

std::vector<Cause> causes_of_victim(const Table& answer, std::size_t row, Siblings siblings) {
    return completed({main_neighbour(answer, row)}, answer, row, siblings);
}

std::vector<Cause> causes_by_neighbour(const Table& answer, Siblings siblings) {
    if (answer.rows() == 0) {
        return {};
    }
    const auto name_of_row = row_namer(answer);
    std::vector<Cause> causes = {{"neighbour", field_ns(answer, 0, "other_users_ns"), another_user}};
    for (std::size_t row = 1; row < answer.rows(); ++row) {
        causes.push_back({"neighbour", wait_of(answer, row).value, name_of_row(row), true, row});
    }
    return completed(std::move(causes), answer, 0, siblings);
}

std::function<std::string(std::size_t)> row_namer(const Table& answer) {
    std::vector<std::function<Cell(std::size_t)>> short_names;
    for (const std::string& key : answer.keys) {
        short_names.push_back(short_name_cells(answer, key));
    }
    return [&answer, short_names](std::size_t row) {
        if (const std::uint64_t omitted = answer.head(row).omitted; omitted != 0) {
            return fmt::format("({} more)", omitted);
        }
        if (answer.lost_keys(row).size() == answer.keys.size()) {
            return std::string("(other)");
        }
        std::vector<std::string> names;
        for (std::size_t key = 0; key < answer.keys.size(); ++key) {
            const bool lost = std::ranges::count(answer.lost_keys(row), answer.keys[key]) != 0;
            const std::string name = answer.key_name(row, answer.keys[key]);
            names.push_back(short_names[key] ? std::get<std::string>(short_names[key](row).value)
                            : lost           ? name
                                             : without_posing(name));
        }
        return answer.keys == std::vector<std::string>{"command", "cgroup"}
                   ? workload_name(names[0], names[1])
                   : fmt::format("{}", fmt::join(names, ", "));
    };
}

std::vector<Column> key_columns_of(const Table& answer,
                                   const std::function<std::optional<std::size_t>(std::size_t)>& row_of) {
    std::vector<Column> columns;
    for (const std::string& key : answer.keys) {
        columns.push_back({key, "", Style::name, [&answer, row_of, key](std::size_t at) {
                               const auto row = row_of(at);
                               return row ? cell_of(answer.key_text(*row, key)) : Cell{};
                           }});
    }
    if (answer.has_key("user")) {
        columns.push_back({"uid", "", Style::number, [&answer, row_of](std::size_t at) {
                               const auto row = row_of(at);
                               return row ? cell_of(answer.integer(*row, "uid")) : Cell{};
                           }});
    }
    return columns;
}

std::vector<std::string> notes_on_waits(const Table& answer, Siblings siblings) {
    std::vector<std::string> notes;
    if (answer.rows() != 0) {
        notes = explain_events({answer.events.at(answer.event_index("wait-time"))});
    }
    if (!answer.gaps.empty()) {
        notes.push_back(
            "Nothing was recorded from " + span_text(answer.gaps.back()) +
            (answer.gaps.size() == 1 ? "." : fmt::format(", the last of {} gaps.", answer.gaps.size())));
    }
    if (siblings == Siblings::weighted) {
        notes.emplace_back("Time that went to SMT siblings is not shown, because core-weights is set.");
    }
    notes.insert(notes.end(), answer.notes.begin(), answer.notes.end());
    return notes;
}

}  // namespace cpc::client
