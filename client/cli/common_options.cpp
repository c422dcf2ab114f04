#include "cli/common_options.hpp"

#include "base/error.hpp"

namespace cpc::client {

Format format_of(const Arguments& arguments) {
    const auto name = arguments.text("--format");
    return name == "json" ? Format::json : name == "csv" ? Format::csv : Format::table;
}

Output output_of(const Arguments& arguments) {
    const auto path = arguments.text("--output");
    return path && path != "-" ? Output(*path) : Output();
}

Output output_beside_program(const Arguments& arguments) {
    return arguments.operands.empty() || arguments.has("--output") || arguments.has("--format")
               ? output_of(arguments)
               : Output::standard_error();
}

std::pair<std::optional<WallTime>, std::optional<WallTime>> bounds_of(const Arguments& arguments) {
    const WallTime now = std::chrono::system_clock::now();
    const auto since = arguments.time("--since", now);
    const auto until = arguments.time("--until", now);
    if (since && until && *since > *until) {
        throw Error("use --since", "it is later than --until", 0,
                    "A duration such as 10m counts back from now.");
    }
    if (since && since == until) {
        throw Error("use --since and --until", "they are the same moment, so the period is empty", 0,
                    "A day or month stands for its start, so give the next one as --until: "
                    "--since \"last month\" --until \"this month\".");
    }
    return {since, until};
}

}  // namespace cpc::client
