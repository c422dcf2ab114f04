#pragma once

#include <optional>
#include <string>
#include <vector>

#include "querying/session/session.hpp"

namespace cpc::client {

/// A figure that says how fast work ran while it had a CPU.
struct RunRate {
    std::string key;  ///< in JSON
    std::string words;
    double now = 0;
    std::optional<double> before;
};

/// The rates of the first row of GetCauses, as far as their events were counted.
std::vector<RunRate> rates_of(const Table& causes);

/// Sets the rates beside those of the same workload in the day before. `query` is that of `causes`.
void compare_with_earlier(Session& session, Query query, const Table& causes, std::vector<RunRate>& rates);

/// Empty if there are no rates.
std::string rates_sentence(const std::vector<RunRate>& rates);

}  // namespace cpc::client
