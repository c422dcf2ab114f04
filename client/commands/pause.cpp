#include "commands/commands.hpp"
#include "querying/options.hpp"

namespace cpc::client {

Command pause_command() {
    return {
        .name = "pause",
        .summary = "Give the CPU's counters up to other tools",
        .details =
            "It returns once the counters are free. CPU time, switches and migrations are still "
            "counted.\nOnly root may pause.",
        .examples = {"sudo cpc pause --for 10m"},
        .options = {{"--for", "DURATION", "Resume after this long (default: at `cpc resume`)"}},
        .formats = {},
        .prepare = [](const Arguments& arguments) -> Action {
            return [endpoint = endpoint_of(arguments), duration = arguments.duration("--for")] {
                Session(endpoint).pause(duration.value_or(Duration::zero()).count());
                return 0;
            };
        },
    };
}

}  // namespace cpc::client
