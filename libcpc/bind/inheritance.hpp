#pragma once

namespace cpc::bind {

/// Throws Error if the program's threads start without passing through this library.
void require_inheritance();

}  // namespace cpc::bind
