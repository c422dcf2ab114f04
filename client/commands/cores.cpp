#include "cli/live.hpp"
#include "commands/commands.hpp"

namespace cpc::client {

Command cores_command() {
    return {
        .name = "cores",
        .summary = "List each core's counts",
        .details =
            "The counts are those of a core's busy time. JSON and CSV have those of its idle time too.",
        .examples = {"cpc cores --interval 1s"},
        .options = live_options(CPCQ_BY_CORE),
        .prepare = [](const Arguments& arguments) { return prepare_live(arguments, CPCQ_BY_CORE); },
    };
}

}  // namespace cpc::client
