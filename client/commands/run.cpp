#include <thread>

#include "commands/commands.hpp"
#include "querying/options.hpp"
#include "system/process_tree.hpp"

namespace cpc::client {
namespace {

using namespace std::chrono_literals;

struct Run {
    std::vector<std::string> command;
    std::optional<std::string> output;
    bool wait_for_orphans;
    Endpoint endpoint;
    Listing listing;
};

struct Outcome {
    int status = 0;
    bool ran = false;
    /// Set where orphans live on: then only this process's rows can be expected to have exited.
    std::optional<pid_t> only_ended;
};

Outcome execute(const Run& run) {
    ProcessTree tree(run.command);
    const int status = tree.wait_for_command();
    if (const auto& error = tree.exec_error()) {
        tell_user(error->what());
        return {status};
    }
    if (run.wait_for_orphans) {
        tree.wait_for_orphans();
    }
    return {status, true, tree.alive() ? std::optional(tree.pid()) : std::nullopt};
}

std::size_t running_threads(const Table& answer, std::optional<pid_t> pid) {
    std::size_t running = 0;
    for (std::size_t row = 0; row < answer.rows(); ++row) {
        if (answer.integer(row, "exited") != 1 && (!pid || answer.integer(row, "pid") == pid)) {
            ++running;
        }
    }
    return running;
}

/// wait() can return before a thread has left its CPU for the last time, and so before its last slice is
/// booked.
Table settled_descendants(Session& session, std::optional<pid_t> pid) {
    const auto give_up = std::chrono::steady_clock::now() + 5s;
    for (auto pause = 1ms;; pause = std::min(pause * 2, 200ms)) {
        Table answer = session.descendants();
        if (running_threads(answer, pid) == 0 || std::chrono::steady_clock::now() >= give_up) {
            return answer;
        }
        std::this_thread::sleep_for(pause);
    }
}

int run_and_report(const Run& run) {
    // All that can be known to fail does so before the command has any effect.
    Session session(run.endpoint);
    session.track_descendants();
    Printer printer(run.listing.format, run.output ? Output(*run.output) : Output());

    const Outcome outcome = execute(run);
    if (!outcome.ran) {
        return outcome.status;
    }
    try {
        const Table answer = settled_descendants(session, outcome.only_ended);
        Listing listing = run.listing;
        if (const std::size_t running = running_threads(answer, std::nullopt); running != 0) {
            listing.notes.push_back(
                "Threads still running, whose counts are not final: " + std::to_string(running) + ".");
        }
        printer.print(sheet_of(answer, listing));
    } catch (const Error& error) {
        tell_user(error.what());
        return outcome.status != 0 ? outcome.status : 1;
    }
    return outcome.status;
}

Action prepare(const Arguments& arguments) {
    if (arguments.operands.empty()) {
        throw Error("run anything", "no command was given", 0, "Write it like `cpc run -- make`.");
    }
    const Run run = {
        .command = arguments.operands,
        .output = arguments.text("--output"),
        .wait_for_orphans = !arguments.has("--no-wait"),
        .endpoint = endpoint_of(arguments),
        .listing = listing_of(arguments, Listing::Kind::tree),
    };
    return [run] { return run_and_report(run); };
}

}  // namespace

Command run_command() {
    const Options own = {
        {"--output", "FILE", "Write the report there, in place of standard output"},
        {"--no-wait", "", "Report when CMD ends, even if processes that it started live on"},
    };
    return {
        .name = "run",
        .summary = "Run a command, and list the counts of every thread that it starts",
        .details =
            "Needs no privilege. Exits as CMD did: 128 plus the signal if one ended it, 127 if it was not\n"
            "found, 126 if it could not be run.",
        .examples = {"cpc run -- make -j8", "cpc run --format json --output counts.json -- ./benchmark"},
        .options = own + listing_options(),
        .operands = "CMD [ARG...]",
        .prepare = prepare,
    };
}

}  // namespace cpc::client
