#pragma once

#include "doctor/diagnosis.hpp"

namespace cpc::client {

/// Five causes end in the same EACCES or EPERM. These findings blame the ones that apply: capabilities,
/// paranoid, seccomp, lockdown, and under "system-calls" a refusal that none of those explains.
std::vector<Finding> diagnose_permissions(const Facts& facts);

}  // namespace cpc::client
