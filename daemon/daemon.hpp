#pragma once

#include <functional>
#include <memory>

#include "collector/source.hpp"
#include "config/config.hpp"

namespace cpc {

using SourceFactory = std::function<std::unique_ptr<SnapshotSource>(const Config&)>;

/// The whole life of a daemon whose snapshots come from `make_source`. Returns its exit status.
int run_daemon(int argc, const char* const* argv, const SourceFactory& make_source);

}  // namespace cpc
