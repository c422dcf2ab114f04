#pragma once

#include <string>

#include "base/error.hpp"
#include "query/answer.hpp"

namespace cpc::query {

/// Parses one varlink reply. The rows of its answer are added to `rows`, and the rest is returned.
/// Throws Error.
cpcq_value parse_reply(const char* json, cpcq_answer& rows);

/// The error for a reply that does not follow the varlink interface.
Error malformed(const std::string& cause);

/// The error that a reply with an "error" member stands for.
Error refusal(const cpcq_value& reply, const std::string& operation);

}  // namespace cpc::query
