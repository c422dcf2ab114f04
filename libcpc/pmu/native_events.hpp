// The events of one CPU model, by libpfm4's names. libpfm4 lists them even where there is no PMU.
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

/// Modifiers in `name` override the modes `user` and `kernel`.
NativeEncoding encode_native_event(const std::string& name, bool user = true, bool kernel = true);

/// The core events of this CPU that need no further mask. Empty if libpfm4 does not know the CPU.
std::vector<NativeEvent> native_events();

}  // namespace cpc
