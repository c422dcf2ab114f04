#pragma once

#include "output/sheet.hpp"
#include "profiling/profile/profiler.hpp"
#include "profiling/unwind/names.hpp"

namespace cpc::client {

/// Gives `sheet` a row for each application and symbol; with `by_line`, for each source line.
void add_flat_rows(Sheet& sheet, const Profile& profile, const ProcedureNames& names, bool by_line,
                   std::size_t limit);

}  // namespace cpc::client
