#pragma once

#include "sharing/report/line.hpp"

namespace cpc::client {

/// What a report divides among the parties, on top of their own charges.
struct Spread {
    bool idle = false;
    bool nobodys = false;

    explicit operator bool() const { return idle || nobodys; }
};

/// Sets `billed` and `billed_ns`, in proportion to the parties' charges over all steps. Idle time is what is
/// left of `capacity_ns`, valued at the period's mean charge for a second. Returns a sentence that gives the
/// amounts.
std::string spread_over_parties(std::vector<Lines>& steps, Spread what, Count capacity_ns);

double core_hours(Count nanoseconds);
/// "12.345"
std::string core_hours_text(Count nanoseconds);

}  // namespace cpc::client
