#pragma once

#include "doctor/facts.hpp"
#include "querying/session/session.hpp"

namespace cpc::client {

/// Asks for the daemon's status. An unreachable daemon is reported in the result, not thrown.
DaemonFacts ask_daemon(const Endpoint& endpoint);

}  // namespace cpc::client
