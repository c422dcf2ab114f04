#pragma once

#include "output/sheet.hpp"
#include "sharing/report/report.hpp"

namespace cpc::client {

/// The sheet refers to the report, which must outlive it.
Sheet sheet_of(const Report& report);

}  // namespace cpc::client
