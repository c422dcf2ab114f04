// Which CPU this is, and what the kernel's generic events mean on it.
#pragma once

#include <optional>
#include <string>

#include "pmu/event.hpp"

namespace cpc {

struct Processor {
    enum class Maker { intel, amd, arm, other };

    Maker maker = Maker::other;
    std::string model = "an unknown CPU";
};

/// The first CPU of a file like /proc/cpuinfo.
Processor read_processor(const std::string& cpuinfo = "/proc/cpuinfo");

/// Empty where a program cannot tell, as on Arm.
std::optional<bool> under_hypervisor();

/// What a generic event counts on this CPU, with the code that each PMU has for it. Empty for other events.
std::string meaning_of(const EventSpec& event, const Processor& processor, const std::string& sysfs = "/sys");

}  // namespace cpc
