// The events of one CPU model, by libpfm4's names. That it names one does not mean that there is a PMU.
#pragma once

#include <string>
#include <vector>

#include "pmu/event.hpp"

namespace cpc {

struct NativeEvent {
    std::string name;  ///< EVENT or EVENT:MASK
    std::string description;
};

struct NativeEncoding {
    EventSpec event;
    /// Why the name cannot be used; empty if it can.
    std::string fault;
    /// Whether the fault lies in the spelling, so that a similar name may be the one meant.
    bool misspelt = false;
};

/// The modes to count in, `user` and `kernel`, yield to those that `name` itself gives.
NativeEncoding encode_native_event(const std::string& name, bool user = true, bool kernel = true);

/// Those of this CPU's cores that can be encoded as they stand. Empty where libpfm4 does not know the CPU.
std::vector<NativeEvent> native_events();

}  // namespace cpc
