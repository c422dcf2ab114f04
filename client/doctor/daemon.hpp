#pragma once

#include "doctor/facts.hpp"
#include "querying/session/session.hpp"

namespace cpc::client {

/// A daemon that cannot be reached is a fact here, not an Error.
DaemonFacts ask_daemon(const Endpoint& endpoint);

}  // namespace cpc::client
