// Repeated runs of one or two commands.
#pragma once

#include "cli/command.hpp"
#include "measuring/meter.hpp"

namespace cpc::client {

inline constexpr std::int64_t most_repeats = 1000;

struct Series {
    std::vector<Measure> measures;
    /// For each measure, a value for each run.
    std::vector<std::vector<double>> samples;
    /// The measures of which some value is an estimate.
    std::vector<std::string> estimated;
    /// Whether each run includes the start of a shell.
    bool shell = false;

    std::size_t runs() const { return samples.front().size(); }
};

struct Repeats {
    std::size_t runs = 0;
    std::size_t warm_ups = 0;
};

/// --repeat, --warmup and --save.
Options repeat_options(const std::string& repeat_help);
Repeats repeats_of(const Arguments& arguments, std::int64_t fewest, std::int64_t usual);

/// Gives the meter the measures that were `asked` for, or else the usual ones that count here. The one to
/// judge by comes first.
void choose_measures(Meter& meter, const std::vector<std::string>& asked);

/// Runs the commands in turn, without input and with their output hidden. Throws Error once one fails, which
/// calls them A and B if there are two.
std::vector<Series> run_series(Meter& meter, const std::vector<std::vector<std::string>>& commands,
                               const Repeats& repeats);

}  // namespace cpc::client
