#pragma once

#include "measuring/meter.hpp"
#include "querying/listing/listing.hpp"

namespace cpc::client {

/// Prints one run: a row for each thread if the daemon has counted all the events, and else one row, called
/// `program`. The table shows the events that were `asked` for, if any were.
void print_run(Printer& printer, const Meter& meter, const Measurement& measurement, Listing listing,
               const std::string& program, const std::vector<std::string>& asked);

}  // namespace cpc::client
