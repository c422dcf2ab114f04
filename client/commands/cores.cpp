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
        .options = live_options(CPCQ_BY_CORE) +
                   Options{{"--kinds", "", "Sum the cores of each kind, such as performance and efficiency"}},
        .prepare =
            [](const Arguments& arguments) {
                return prepare_live(arguments, arguments.has("--kinds") ? CPCQ_BY_CORE_KIND : CPCQ_BY_CORE);
            },
    };
}

}  // namespace cpc::client
