#include "base/error.hpp"
#include "commands/commands.hpp"
#include "querying/options.hpp"
#include "querying/tracked_command.hpp"

namespace cpc::client {
namespace {

struct Run {
    std::vector<std::string> command;
    std::optional<std::string> output;
    bool wait_for_orphans;
    Endpoint endpoint;
    Listing listing;
};

int run_and_report(const Run& run) {
    // All that can be known to fail does so before the command has any effect.
    Session session(run.endpoint);
    Printer printer(run.listing.format, run.output ? Output(*run.output) : Output());
    return run_tracked(session, run.command, run.wait_for_orphans,
                       [&](const Table& threads, std::vector<std::string> notes) {
                           Listing listing = run.listing;
                           listing.notes = std::move(notes);
                           printer.print(sheet_of(threads, listing));
                       });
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
