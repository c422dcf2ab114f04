#pragma once

#include <functional>
#include <memory>

#include "collector/bpf_pins.hpp"
#include "collector/source.hpp"
#include "config/config.hpp"
#include "runtime/systemd.hpp"

namespace cpc {

using SourceFactory = std::function<std::unique_ptr<SnapshotSource>(const Config&, BpfPins*)>;

/// Makes the pins through which counting outlives the daemon, or null if there is nowhere to pin.
using PinsFactory = std::function<std::unique_ptr<BpfPins>(const Config&, systemd::Passed&)>;

/// Runs a daemon whose snapshots come from `make_source`. Returns its exit status.
int run_daemon(int argc, const char* const* argv, const SourceFactory& make_source,
               const PinsFactory& make_pins = nullptr);

}  // namespace cpc
