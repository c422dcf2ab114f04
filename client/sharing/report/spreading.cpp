#include "sharing/report/spreading.hpp"

#include <fmt/format.h>

#include <utility>

#include "output/readable.hpp"
#include "sharing/fairshare/price.hpp"

namespace cpc::client {
namespace {

/// Adds all of `amount` to the parties' `into`. `charges` is the sum of their `own`.
void divide_among(const std::vector<Line*>& parties, Count charges, Count amount, Count Line::*into) {
    for (Line* party : parties) {
        const Count part = charges != 0 ? multiply_divide(amount, party->own.value, charges).quotient : 0;
        party->*into += part;
        amount -= part;
        charges -= party->own.value;
    }
}

}  // namespace

std::string spread_over_parties(std::vector<Lines>& steps, Spread what, Count capacity_ns) {
    std::vector<Line*> parties;
    std::vector<Line*> nobodys;
    Count of_parties = 0;
    Count all = 0;
    Count all_ns = 0;
    for (Lines& lines : steps) {
        for (Line& line : lines) {
            // Folded work is somebody's, although it no longer says whose. Others must not pay for it.
            const bool somebodys = line.is_party() || line.kind == Line::Kind::other;
            (somebodys ? parties : nobodys).push_back(&line);
            of_parties += somebodys ? line.own.value : 0;
            all += line.own.value;
            all_ns += line.own_ns.value;
        }
    }
    if (of_parties == 0 || all_ns == 0) {
        return "Nobody was charged anything, so nothing is spread.";
    }
    Count amount = 0;
    Count amount_ns = 0;
    std::vector<std::string> parts;
    if (what.nobodys) {
        for (Line* line : nobodys) {
            amount += std::exchange(line->billed, 0);
            amount_ns += std::exchange(line->billed_ns, 0);
        }
        parts.push_back(core_hours_text(amount_ns) + " core-hours of nobody's work");
    }
    if (what.idle) {
        const Count idle_ns = capacity_ns - std::min(capacity_ns, all_ns);
        amount += multiply_divide(idle_ns, all, all_ns).quotient;
        amount_ns += idle_ns;
        parts.push_back(core_hours_text(idle_ns) + " idle core-hours");
    }
    divide_among(parties, of_parties, amount, &Line::billed);
    divide_among(parties, of_parties, amount_ns, &Line::billed_ns);
    return fmt::format("In all, {} are spread in proportion to the charges.", fmt::join(parts, " and "));
}

double core_hours(Count nanoseconds) {
    return static_cast<double>(nanoseconds) / 3600e9;
}

std::string core_hours_text(Count nanoseconds) {
    return fixed(core_hours(nanoseconds), 3);
}

}  // namespace cpc::client
