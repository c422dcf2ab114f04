// The table of quantities: the things that cpc counts. CONTRIBUTING.md shows how to add one.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <string_view>

namespace cpc {

enum class Unit { nanoseconds, cycles, occurrences };

enum class Source {
    hook,  ///< built in: the hook always counts it, without a counter
    perf,  ///< an event: a perf counter counts it, if it is configured
};

struct Quantity {
    /// A constructor, so that a table entry that lacks a field does not compile.
    constexpr Quantity(std::string_view its_name, Unit its_unit, Source its_source, bool is_charged,
                       bool is_estimated = false)
        : name(its_name), unit(its_unit), source(its_source), charged(is_charged), estimated(is_estimated) {}

    std::string_view name;
    Unit unit;
    Source source;
    /// True if the charge can differ from the raw count, since it counts time or cycles.
    bool charged;
    /// True if every count is an estimate.
    bool estimated;
};

/// The built-in quantities come first, in the order of `enum cpc_column` in daemon/bpf/records.h. An event
/// needs an entry only if it measures time or cycles.
inline constexpr std::array quantities = {
    Quantity{"cpu-time", Unit::nanoseconds, Source::hook, true},
    Quantity{"context-switches", Unit::occurrences, Source::hook, false},
    Quantity{"migrations", Unit::occurrences, Source::hook, false},
    Quantity{"wait-time", Unit::nanoseconds, Source::hook, false},
    Quantity{"interrupt-time", Unit::nanoseconds, Source::hook, false},
    Quantity{"steal-time", Unit::nanoseconds, Source::hook, false},
    Quantity{"system-time", Unit::nanoseconds, Source::hook, false, true},

    Quantity{"cpu-clock", Unit::nanoseconds, Source::perf, true},
    Quantity{"task-clock", Unit::nanoseconds, Source::perf, true},
    Quantity{"cycles", Unit::cycles, Source::perf, true},
    Quantity{"cpu-cycles", Unit::cycles, Source::perf, true},
    Quantity{"ref-cycles", Unit::cycles, Source::perf, true},
    Quantity{"bus-cycles", Unit::cycles, Source::perf, true},
    Quantity{"tsc", Unit::cycles, Source::perf, true},
};

/// The table's entry for `name`, whatever its modifiers (":u"). Any other name is an event that counts
/// occurrences.
constexpr Quantity quantity_named(std::string_view name) {
    const auto* found = std::ranges::find(quantities, name.substr(0, name.find(':')), &Quantity::name);
    return found != quantities.end() ? *found : Quantity{name, Unit::occurrences, Source::perf, false};
}

constexpr bool is_builtin(std::string_view name) {
    return quantity_named(name).source == Source::hook && name.find(':') == std::string_view::npos;
}

/// The built-in times other than cpu-time: the wait, and the parts of cpu-time.
constexpr bool is_side_time(std::string_view name) {
    return is_builtin(name) && quantity_named(name).unit == Unit::nanoseconds && name != "cpu-time";
}

/// The first columns of every layout hold the built-in quantities.
inline constexpr std::size_t builtin_columns =
    std::ranges::count(quantities, Source::hook, &Quantity::source);
inline constexpr std::size_t cpu_time_column = 0;
inline constexpr std::size_t switches_column = 1;
inline constexpr std::size_t migrations_column = 2;
inline constexpr std::size_t wait_column = 3;
inline constexpr std::size_t interrupt_column = 4;
inline constexpr std::size_t steal_column = 5;
inline constexpr std::size_t system_column = 6;

/// Why a hardware event's coverage falls short on a host of virtual machines. Its counts then make no fair
/// bill.
inline constexpr std::string_view guests_reason =
    "it stops inside virtual machines, so that they can have the counters";

/// The spellings in the varlink interface.
constexpr std::string_view name_of(Unit unit) {
    switch (unit) {
        case Unit::nanoseconds:
            return "nanoseconds";
        case Unit::cycles:
            return "cycles";
        case Unit::occurrences:
            return "occurrences";
    }
    __builtin_unreachable();
}

constexpr std::string_view name_of(Source source) {
    switch (source) {
        case Source::hook:
            return "hook";
        case Source::perf:
            return "perf";
    }
    __builtin_unreachable();
}

}  // namespace cpc
