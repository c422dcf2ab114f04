// The parts of a raw code beside the event's number, as the driver of the CPU's PMU publishes them.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "pmu/event.hpp"

namespace cpc {

struct RawField {
    std::uint64_t EventSpec::*word = nullptr;
    /// The field's bits in `word`, which need not be adjacent. A value fills them from the lowest.
    std::uint64_t bits = 0;
};
using RawFields = std::map<std::string, RawField>;

/// Empty without a PMU.
RawFields read_raw_fields();

/// False if the value does not fit.
bool set_raw_field(EventSpec& event, const RawField& field, std::uint64_t value);

}  // namespace cpc
