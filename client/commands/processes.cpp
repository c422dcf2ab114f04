#include "commands/commands.hpp"
#include "querying/listing/live.hpp"

namespace cpc::client {

Command processes_command() {
    return {
        .name = "processes",
        .summary = "List each process's counts",
        .details = "A process's counts include those of its threads that have exited.",
        .examples = {"cpc processes --limit 10", "cpc processes --user www-data --interval 10s --json"},
        .options = live_options("process"),
        .prepare = [](const Arguments& arguments) { return prepare_live(arguments, "process"); },
    };
}

}  // namespace cpc::client
