#pragma once

#include "doctor/diagnosis.hpp"

namespace cpc::client {

/// Finds out why perf_event_open or bpf fails with EACCES or EPERM. There is a finding for each cause:
/// capabilities, paranoid, seccomp, lockdown, and "system-calls" for a failure that none of those explains.
std::vector<Finding> diagnose_permissions(const Facts& facts);

}  // namespace cpc::client
