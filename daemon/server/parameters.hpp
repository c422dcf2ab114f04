#pragma once

#include "ledger/selection.hpp"
#include "server/call.hpp"
#include "server/peer.hpp"
#include "store/store.hpp"

namespace cpc {

/// `by` and `filter`, limited to what the peer may see. Throws Refusal.
Selection take_selection(Call& call, const Peer& peer);

/// Throws Refusal.
HistoryPeriod take_period(Call& call);

}  // namespace cpc
