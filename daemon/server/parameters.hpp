#pragma once

#include "ledger/selection.hpp"
#include "server/call.hpp"
#include "server/peer.hpp"

namespace cpc {

/// The parameters that GetTotals, Watch and GetHistory share, limited to what the peer may see. For history,
/// also its own. Throws Refusal.
Selection take_selection(Call& call, const Peer& peer, Origin origin);

}  // namespace cpc
