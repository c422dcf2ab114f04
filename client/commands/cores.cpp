#include "commands/commands.hpp"
#include "querying/listing/live.hpp"

namespace cpc::client {

Command cores_command() {
    return {
        .name = "cores",
        .summary = "List each core's counts",
        .details =
            "The counts are those of a core's busy time. JSON and CSV have those of its idle time too.",
        .examples = {"cpc cores --interval 1s"},
        .options = live_options("core") +
                   Options{{"--kinds", "", "Sum the cores of each kind, such as performance and efficiency"}},
        .prepare =
            [](const Arguments& arguments) {
                return prepare_live(arguments, arguments.has("--kinds") ? "core-kind" : "core");
            },
    };
}

}  // namespace cpc::client
