#include "querying/why/explanation.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "output/readable.hpp"
#include "querying/filter_notes.hpp"
#include "querying/listing/columns.hpp"
#include "querying/options.hpp"
#include "querying/session/row_names.hpp"
#include "wire/json_writer.hpp"

namespace cpc::client {
namespace {

/// The daemon gives this for any bound that is lower.
constexpr std::int64_t least_bound_ns = 1 << 16;

std::string subject_of(const Query& query, const Table& answer) {
    if (const auto command = answer.text(0, "waiter_command")) {
        return *command;
    }
    const std::vector<Filter> filters = filters_of(query);
    if (filters.size() != 1 || filters[0].detail() == Detail::process) {
        return filters.empty() ? "All work" : "The work with " + filters_text(query);
    }
    if (query.cgroup) {
        return cgroup_names(*filters[0].literals.begin(), std::nullopt, answer.origin)[0];
    }
    return query.uid                             ? user_name(raw(*query.uid))
           : query.name                          ? *query.name
           : query.where[0].patterns.size() == 1 ? query.where[0].patterns[0]
                                                 : "The work with " + filters_text(query);
}

std::string opening_sentence(const Explanation& explanation, const std::vector<Cause>& causes) {
    const Table& answer = explanation.answer;
    if (answer.rows() == 0 && answer.elapsed == Duration::zero()) {
        return answer.period.start > std::chrono::system_clock::now() ? "This period is still to come."
                                                                      : "Nothing is known of this period.";
    }
    if (answer.rows() == 0) {
        return explanation.subject +
               (explanation.may_be_hidden
                    ? " did not run as your user in this period. Root and members of group cpc see all work."
                    : " did not run in this period.");
    }
    const Amount wait = wait_of(answer, 0);
    const Count ran_ns = answer.count(0, cpu_time_column).value;
    const auto main = std::ranges::find(causes, true, &Cause::of_wait);
    if (main == causes.end()) {
        return fmt::format("{} ran for {} and {}.", explanation.subject, readable_duration(ran_ns),
                           wait.known() ? "did not wait" : "its waits were not counted");
    }
    const std::string phrase = main->name == "throttled" ? "throttled by its CPU limit"
                               : main->name == "unknown" ? "for no known cause"
                                                         : "behind " + main->what;
    return fmt::format("{} was ready to run for {} and waited for {} of it; {}% of that {}.",
                       explanation.subject, readable_duration(ran_ns + wait.value),
                       readable_duration(wait.value),
                       to_decimal((100 * main->ns + wait.value / 2) / wait.value), phrase);
}

/// Empty if the lengths of the waits are not known.
std::string stall_sentence(const Table& answer) {
    const auto longest_ns = answer.integer(0, "longest_ns");
    if (!longest_ns || wait_of(answer, 0).value == 0) {
        return "";
    }
    if (*longest_ns == least_bound_ns) {
        return "No wait was longer than " + readable_duration(least_bound_ns) + ".";
    }
    return fmt::format("The longest wait was {}, and 99% took {} or less.", readable_duration(*longest_ns),
                       readable_duration(answer.integer(0, "p99_ns").value_or(0)));
}

void write_explanation(JsonWriter& json, const Explanation& explanation, const Sheet& texts) {
    const Table& answer = explanation.answer;
    const auto write_time = [&](const char* key, const Amount& time) {
        answer.rows() == 0 ? json.key(key).count(0)
        : time.known()     ? json.key(key).count(time.value)
                           : json.key(key).null();
    };
    json.bytes_member("summary", texts.heading.front());
    write_period_members(json, answer);
    write_time("cpu_ns", answer.count(0, cpu_time_column));
    write_time("wait_ns", wait_of(answer, 0));
    for (const char* key : {"p99_ns", "longest_ns"}) {
        const auto bound = answer.integer(0, key);
        bound ? json.key(key).integer(*bound) : json.key(key).null();
    }
    json.key("rates").begin_object();
    for (const RunRate& rate : explanation.rates) {
        json.key(rate.key).begin_object().key("now").real(rate.now).key("before");
        (rate.before ? json.real(*rate.before) : json.null()).end_object();
    }
    json.end_object().key("notes").strings(texts.notes);
}

std::string period_line(const Table& answer) {
    return fmt::format("{} ({} counted)", span_text(answer.period),
                       readable_duration(answer.elapsed.count()));
}

/// The columns of a cause, which a row of the sheet may lack.
std::vector<Column> cause_columns(const std::function<const Cause*(std::size_t)>& cause_of) {
    const auto cells = [&](Cell (*read)(const Cause&)) {
        return [cause_of, read](std::size_t row) {
            return cause_of(row) != nullptr ? read(*cause_of(row)) : Cell{};
        };
    };
    return {{"cause", "CAUSE", Style::text, cells([](const Cause& cause) { return Cell{cause.name}; })},
            {"time_ns", "TIME", Style::duration, cells([](const Cause& cause) { return Cell{cause.ns}; })},
            {"", "WHO", Style::name, cells([](const Cause& cause) { return Cell{cause.what}; })},
            {"neighbour", "", Style::name, cells([](const Cause& cause) {
                 return cause.name == "neighbour" ? Cell{cause.what} : Cell{};
             })}};
}

}  // namespace

Explanation explain(Session& session, const Query& query) {
    Explanation explanation = {.answer = session.causes(query), .siblings = siblings_of(session)};
    add_cut_name_notes(query, explanation.answer);
    add_empty_answer_notes(query, explanation.answer);
    explanation.may_be_hidden =
        explanation.answer.rows() == 0 && session.status().root()["privileged"].integer() != 1;
    explanation.subject = subject_of(query, explanation.answer);
    explanation.rates = rates_of(explanation.answer);
    compare_with_earlier(session, query, explanation.answer, explanation.rates);
    return explanation;
}

Sheet sheet_of(const Explanation& explanation) {
    const Table& answer = explanation.answer;
    const auto causes =
        std::make_shared<const std::vector<Cause>>(causes_by_neighbour(answer, explanation.siblings));
    Sheet sheet = {
        .columns = cause_columns([causes](std::size_t row) { return &causes->at(row); }),
        .rows = causes->size(),
        .heading = {opening_sentence(explanation, *causes), stall_sentence(answer),
                    rates_sentence(explanation.rates), period_line(answer)},
        .notes = notes_on_waits(answer, explanation.siblings),
    };
    std::erase(sheet.heading, "");
    sheet.heading.emplace_back();
    sheet.notes.insert(sheet.notes.end(), explanation.notes.begin(), explanation.notes.end());
    sheet.columns.insert(sheet.columns.begin() + 2,
                         {"", "%WAIT", Style::percent, [&answer, causes](std::size_t row) {
                              const Cause& cause = causes->at(row);
                              return cause.of_wait ? quotient({cause.ns}, {wait_of(answer, 0).value})
                                                   : Cell{};
                          }});
    std::ranges::move(key_columns_of(answer, [causes](std::size_t row) { return causes->at(row).row; }),
                      std::back_inserter(sheet.columns));
    sheet.members = [&explanation, texts = sheet](JsonWriter& json) {
        write_explanation(json, explanation, texts);
    };
    return sheet;
}

Sheet sheet_of_victims(const Table& answer, Siblings siblings) {
    const auto mains = std::make_shared<std::vector<Cause>>();
    for (std::size_t row = 0; row < answer.rows() && answer.head(row).omitted == 0; ++row) {
        const std::vector<Cause> causes = causes_of_victim(answer, row, siblings);
        const auto main = std::ranges::find(causes, true, &Cause::of_wait);
        if (main == causes.end()) {
            break;
        }
        mains->push_back(*main);
    }
    const auto bound = [&answer](const char* field) {
        return [&answer, field](std::size_t row) { return cell_of(answer.integer(row, field)); };
    };
    const auto name_of_row = row_namer(answer);
    Sheet sheet = {
        .columns = {{"", "WAITER", Style::name,
                     [name_of_row](std::size_t row) { return Cell{name_of_row(row)}; }},
                    {"wait_ns", "WAIT", Style::duration,
                     [&answer](std::size_t row) { return cell_of(wait_of(answer, row)); }},
                    {"cpu_ns", "", Style::duration,
                     [&answer](std::size_t row) { return cell_of(answer.count(row, cpu_time_column)); }},
                    {"p99_ns", "P99", Style::duration, bound("p99_ns")},
                    {"longest_ns", "LONGEST", Style::duration, bound("longest_ns")}},
        .rows = mains->size(),
        .heading = {mains->empty() ? "Nothing waited for a CPU in this period."
                                   : fmt::format("{} waited the most for a CPU: {}.", name_of_row(0),
                                                 readable_duration(wait_of(answer, 0).value)),
                    period_line(answer), ""},
        .notes = notes_on_waits(answer, siblings),
    };
    for (Column& column : cause_columns([mains](std::size_t row) { return &mains->at(row); })) {
        column.heading = column.heading == "WHO" ? "MAIN CAUSE" : "";
        sheet.columns.push_back(std::move(column));
    }
    std::ranges::move(key_columns_of(answer, [](std::size_t row) { return row; }),
                      std::back_inserter(sheet.columns));
    sheet.members = [&answer, summary = sheet.heading.front(), notes = sheet.notes](JsonWriter& json) {
        json.bytes_member("summary", summary);
        write_period_members(json, answer);
        json.key("notes").strings(notes);
    };
    return sheet;
}

}  // namespace cpc::client
