#include "bind/request.hpp"

#include <algorithm>
#include <bitset>
#include <charconv>
#include <cstdlib>

#include "base/text.hpp"
#include "bind/failure.hpp"
#include "pmu/raw_fields.hpp"

namespace cpc::bind {
namespace {

constexpr unsigned both_modes = CPC_COUNT_USER | CPC_COUNT_SYSTEM;

[[noreturn]] void refuse(const Request& request, int subcode, const std::string& cause,
                         const std::string& remedy = {}) {
    throw Refusal(subcode, Error("count " + quote(request.name), cause, EINVAL, remedy));
}

Clock clock_of(const EventSpec& event) {
    if (!is_clock(event)) {
        return Clock::none;
    }
    return event.type == PERF_TYPE_SOFTWARE ? Clock::nanoseconds : Clock::ticks;
}

void apply_flags(Request& request) {
    const unsigned flags = request.flags;
    if ((flags & ~(both_modes | CPC_COUNT_HV | CPC_OVF_NOTIFY_EMT)) != 0) {
        refuse(request, CPC_REQ_INVALID_FLAGS, "the flags have unknown bits");
    }
    if ((flags & (both_modes | CPC_COUNT_HV)) == CPC_COUNT_HV) {
        refuse(request, CPC_HV_NO_ACCESS, "the hypervisor cannot be counted by itself",
               "Add CPC_COUNT_USER or CPC_COUNT_SYSTEM.");
    }
    EventSpec& event = request.event;
    event.exclude_user |= (flags & CPC_COUNT_USER) == 0;
    event.exclude_kernel |= (flags & CPC_COUNT_SYSTEM) == 0;
    if (request.clock != Clock::none && (flags & both_modes) != both_modes) {
        refuse(request, CPC_REQ_INVALID_FLAGS, "a clock cannot tell user mode from kernel mode",
               "Give CPC_COUNT_USER | CPC_COUNT_SYSTEM.");
    }
    if (event.exclude_user && event.exclude_kernel) {
        refuse(request, CPC_REQ_INVALID_FLAGS, "the flags leave it no mode to count in",
               "Give CPC_COUNT_USER, CPC_COUNT_SYSTEM or both.");
    }
    if (event.exclude_kernel && is_scheduler_event(event)) {
        refuse(request, CPC_REQ_INVALID_FLAGS, "it happens only in kernel mode, so user mode would count 0",
               "Give CPC_COUNT_SYSTEM, and no \":u\".");
    }
    if (request.notifies() && request.clock == Clock::ticks) {
        refuse(request, CPC_PIC_NOT_CAPABLE, "the time stamp counter has no overflow interrupt",
               "Put CPC_OVF_NOTIFY_EMT on \"cpu-time\".");
    }
}

void apply_attribute(Request& request, const std::string& name, std::uint64_t value) {
    request.attributes.emplace_back(name, value);
    if (name == "picnum") {
        request.picnum = value;
        return;
    }
    const RawFields fields = read_raw_fields();
    const auto field = fields.find(name);
    if (field == fields.end()) {
        refuse(request, CPC_INVALID_ATTRIBUTE, "there is no attribute " + quote(name),
               "cpc_walk_attrs lists them.");
    }
    if (request.event.type != PERF_TYPE_RAW) {
        refuse(request, CPC_INVALID_ATTRIBUTE, quote(name) + " is only for a raw code or a native event");
    }
    if (!set_raw_field(request.event, field->second, value)) {
        refuse(request, CPC_ATTRIBUTE_OUT_OF_RANGE,
               std::to_string(value) + " is too large for " + quote(name));
    }
}

}  // namespace

bool is_scheduler_event(const EventSpec& event) {
    return event.type == PERF_TYPE_SOFTWARE &&
           (event.config == PERF_COUNT_SW_CONTEXT_SWITCHES || event.config == PERF_COUNT_SW_CPU_MIGRATIONS);
}

std::size_t first_with(const Requests& requests, Clock clock) {
    return std::ranges::find(requests, clock, &Request::clock) - requests.begin();
}

EventSpec resolve_name(const std::string& name) {
    if (name == "cpu-time") {
        return resolve_event("task-clock");
    }
    char* end = nullptr;
    errno = 0;
    const std::uint64_t code = std::strtoull(name.c_str(), &end, 0);
    if (name[0] < '0' || name[0] > '9' || *end != '\0' || errno != 0) {
        return resolve_event(name);
    }
    char digits[16];
    return resolve_event("r" + std::string(digits, std::to_chars(digits, std::end(digits), code, 16).ptr));
}

Request make_request(const std::string& name, std::uint64_t preset, unsigned flags,
                     std::span<const cpc_attr_t> attributes) {
    Request request{.name = name, .preset = preset, .flags = flags};
    try {
        request.event = resolve_name(name);
    } catch (const Error& error) {
        throw Refusal(CPC_INVALID_EVENT, error);
    }
    if (!request.event.absent.empty()) {
        refuse(request, CPC_INVALID_EVENT, request.event.absent);
    }
    request.clock = clock_of(request.event);
    apply_flags(request);
    for (const cpc_attr_t& attribute : attributes) {
        apply_attribute(request, attribute.ca_name != nullptr ? attribute.ca_name : "", attribute.ca_val);
    }
    return request;
}

void check_bindable(const Requests& requests) {
    if (requests.empty()) {
        throw Error("bind the set", "it has no requests", EINVAL);
    }
    std::bitset<max_requests> taken;
    for (const Request& request : requests) {
        if (request.picnum) {
            if (taken.test(*request.picnum)) {
                refuse(request, CPC_CONFLICTING_REQS, "another request has the same picnum");
            }
            taken.set(*request.picnum);
        }
    }
}

std::vector<std::string> attribute_names() {
    std::vector<std::string> names = {"picnum"};
    for (const auto& [name, field] : read_raw_fields()) {
        names.push_back(name);
    }
    return names;
}

}  // namespace cpc::bind
