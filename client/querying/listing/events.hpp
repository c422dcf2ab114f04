#pragma once

#include "querying/session/value.hpp"

namespace cpc::client {

/// The member "events", for a reply's list of events: each with all its keys.
void write_events(JsonWriter& json, const Value& events);

/// A sentence for each reason why events are not simply being counted.
std::vector<std::string> explain_events(const Value& events);

}  // namespace cpc::client
