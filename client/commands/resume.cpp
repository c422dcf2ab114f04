#include "commands/commands.hpp"
#include "querying/options.hpp"

namespace cpc::client {

Command resume_command() {
    return {
        .name = "resume",
        .summary = "Take the counters back after a pause",
        .details = "Only root may resume.",
        .examples = {"sudo cpc resume"},
        .formats = {},
        .prepare = [](const Arguments& arguments) -> Action {
            return [endpoint = endpoint_of(arguments)] {
                Session(endpoint).resume();
                return 0;
            };
        },
    };
}

}  // namespace cpc::client
