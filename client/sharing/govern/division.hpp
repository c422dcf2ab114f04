#pragma once

#include "sharing/govern/plan.hpp"

namespace cpc::client::govern {

/// Divides `total` among a family's members by the shares, level by level. None gets more than its demand,
/// which may be infinite, and what it leaves goes to its nearest relatives first.
std::vector<double> divide(const Family& family, const std::vector<double>& demands, double total);

}  // namespace cpc::client::govern
