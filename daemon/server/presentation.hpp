#pragma once

#include "ledger/answer.hpp"
#include "ledger/selection.hpp"
#include "server/service.hpp"

namespace cpc {

/// Adds what only the running daemon knows to an answer, live or stored: each core's kind, by which it sums
/// them if that was asked for, and notes of the users and CPUs that are left out.
Answer present(const Service& service, const Selection& selection, Answer answer);

}  // namespace cpc
