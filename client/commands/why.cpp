#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "commands/commands.hpp"
#include "querying/options.hpp"
#include "querying/tracked_command.hpp"
#include "querying/why/explanation.hpp"

namespace cpc::client {
namespace {

constexpr std::size_t usual_rows = 15;

/// The hook sums causes for each process.
void widen_to_process(Session& session, Query& query, std::vector<std::string>& notes) {
    Table thread = session.history({.by = "thread", .tid = query.tid, .period = query.period});
    if (!thread.integer(0, "pid")) {
        thread = session.totals({.by = "thread", .tid = query.tid, .exited = true});
    }
    const auto pid = thread.integer(0, "pid");
    if (!pid || (query.pid && raw(*query.pid) != *pid)) {
        throw Error("use --tid", "no such thread is known", 0, "Give its process with --pid.");
    }
    notes.push_back("This is the thread's whole process, " + std::to_string(*pid) + ".");
    query.pid = static_cast<Pid>(*pid);
    query.tid.reset();
}

int explain_past(const Endpoint& endpoint, Query query, Printer printer) {
    Session session(endpoint);
    if (!query.period.since) {
        query.period.since =
            query.period.until.value_or(std::chrono::system_clock::now()) - usual_wait_period;
    }
    if (!is_filtered(query)) {
        const Table victims = session.waits(query);
        printer.print(sheet_of_victims(victims, siblings_of(session)));
        return 0;
    }
    std::vector<std::string> notes;
    if (query.tid) {
        widen_to_process(session, query, notes);
    }
    Explanation explanation = explain(session, query);
    explanation.notes = std::move(notes);
    printer.print(sheet_of(explanation));
    return 0;
}

int explain_command(const Endpoint& endpoint, const std::vector<std::string>& command, const Query& query,
                    Printer printer) {
    Session session(endpoint);
    session.track_descendants();
    const CommandEnd end = run_command_to_end(command, true);
    return status_after(end, [&] {
        std::vector<std::string> notes = final_descendants(session, end).notes;
        Explanation explanation = {.subject = command[0].substr(command[0].rfind('/') + 1),
                                   .answer = session.causes(query, true),
                                   .siblings = siblings_of(session),
                                   .notes = std::move(notes)};
        explanation.rates = rates_of(explanation.answer);
        printer.print(sheet_of(explanation));
    });
}

Action prepare_why(const Arguments& arguments) {
    Query query = query_of(arguments, usual_wait_keys, Origin::history);
    query.limit = query.limit.value_or(usual_rows);
    const std::vector<std::string>& command = arguments.operands;
    if (query.by.of_cores() || query.by.has("thread")) {
        throw Error("use --by " + query.by.names(),
                    "waits are summed for each process, not for a thread or a core");
    }
    if (query.by.lists_tasks() && (is_filtered(query) || !command.empty())) {
        throw Error("use --by process", "neighbours are known only by user, cgroup and command", 0,
                    "Use --by command.");
    }
    if (!command.empty() && (is_filtered(query) || query.period.since || query.period.until)) {
        throw Error("run " + quote(command[0]), "a command takes no filter and no period");
    }
    return [query, command, arguments, endpoint = endpoint_of(arguments)] {
        Printer printer(format_of(arguments), output_beside_program(arguments));
        return command.empty() ? explain_past(endpoint, query, std::move(printer))
                               : explain_command(endpoint, command, query, std::move(printer));
    };
}

}  // namespace

Command why_command() {
    Options options = history_options(usual_wait_keys);
    Option& by = options.front();
    by.help = "What a neighbour or victim is (default: " + std::string(usual_wait_keys) + ")";
    std::erase_if(by.choices, [](const std::string& key) {
        return key == "thread" || key == "host" || key.starts_with("core");
    });
    return {
        .name = "why",
        .summary = "Say why some work waited for a CPU, and who had it instead",
        .details =
            "With a filter or a CMD it lists the causes for that work. With neither, it lists who\n"
            "waited the most. With CMD it prints and exits as `cpc run` does. Causes are summed for\n"
            "each process, so --tid answers for the thread's process. Only victims can be listed\n"
            "--by process.\n\n"
            "Without --since, the period is the last 5 minutes, which includes what is not stored\n"
            "yet. `cpc history --help` has the forms of a TIME.",
        .examples = {"cpc why", "cpc why --where unit=api.service --since 03:00 --until 03:10",
                     "cpc why --where pod=api-0 --by namespace", "cpc why -- make -j8"},
        .options = options + task_filter_options() +
                   Options{{"--limit", "N", "Only the N largest neighbours or victims (default: 15)"},
                           {"--output", "FILE", "Write the report there; - is standard output"}},
        .operands = "[CMD [ARG...]]",
        .prepare = prepare_why,
    };
}

}  // namespace cpc::client
