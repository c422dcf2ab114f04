#pragma once

#include <libcpc.h>

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pmu/event.hpp"

namespace cpc::bind {

/// A fixed limit lets a sample be taken on the stack of a signal handler.
inline constexpr std::size_t max_requests = 32;
using Counts = std::array<std::uint64_t, max_requests>;

/// A clock runs whenever its thread does, so its gain between two switches needs no counter.
enum class Clock : std::uint8_t { none, nanoseconds, ticks };

struct Request {
    /// The arguments of cpc_set_add_request.
    std::string name;
    std::uint64_t preset = 0;
    unsigned flags = 0;
    std::vector<std::pair<std::string, std::uint64_t>> attributes;

    /// The resolved event, with the modes and attributes applied.
    EventSpec event;
    Clock clock = Clock::none;
    std::optional<std::uint64_t> picnum;

    bool notifies() const { return (flags & CPC_OVF_NOTIFY_EMT) != 0; }
};
using Requests = std::vector<Request>;

/// True for context switches and migrations, which happen only in kernel mode.
bool is_scheduler_event(const EventSpec& event);

/// The index of the first request for that clock, or the number of requests.
std::size_t first_with(const Requests& requests, Clock clock);

/// As resolve_event, and also takes "cpu-time" and a number.
EventSpec resolve_name(const std::string& name);

/// Validates a request, except for picnum's range and whether the machine can count it. Throws Refusal.
Request make_request(const std::string& name, std::uint64_t preset, unsigned flags,
                     std::span<const cpc_attr_t> attributes);

/// Throws Error if there are no requests, or if two ask for the same counter.
void check_bindable(const Requests& requests);

std::vector<std::string> attribute_names();

}  // namespace cpc::bind
