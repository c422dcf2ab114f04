#pragma once

#include "sharing/govern/plan.hpp"

namespace cpc::client::govern {

/// Divides `total` among a family's members by their shares, level by level. No member gets more than its
/// demand, which may be infinite. An unused portion goes first to the nearest accounts in the tree.
std::vector<double> divide(const Family& family, const std::vector<double>& demands, double total);

}  // namespace cpc::client::govern
