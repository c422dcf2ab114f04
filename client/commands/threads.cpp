#include "commands/commands.hpp"
#include "querying/listing/live.hpp"

namespace cpc::client {

Command threads_command() {
    return {
        .name = "threads",
        .summary = "List each thread's counts",
        .details =
            "Totals run from when counting began. Root and group cpc see every thread; others see their own.",
        .examples = {"cpc threads --pid 4242", "cpc threads --interval 1s --count 5 --limit 10"},
        .options = live_options("thread"),
        .prepare = [](const Arguments& arguments) { return prepare_live(arguments, "thread"); },
    };
}

}  // namespace cpc::client
