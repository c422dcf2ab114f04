#include "bind/fast_reader.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

namespace cpc::bind {
namespace {

Mapping map_page(int event) {
    Mapping page(event, getpagesize(), PROT_READ, "a perf event's page");
    // The page is faulted in now, before the set counts.
    [[maybe_unused]] const std::uint32_t lock = page.at<UserPage>()->lock;
    return page;
}

/// The index of a request whose page changes at each switch. "tsc" will not do: its PMU never writes the
/// page.
std::size_t switch_detector_in(const Requests& requests) {
    return std::min(first_with(requests, Clock::none), first_with(requests, Clock::nanoseconds));
}

}  // namespace

bool FastReader::add_switch_detector(Requests& requests) {
    if (switch_detector_in(requests) == requests.size() && requests.size() < max_requests) {
        requests.push_back(make_request("cpu-time", 0, CPC_COUNT_USER | CPC_COUNT_SYSTEM, {}));
    }
    return switch_detector_in(requests) < requests.size();
}

bool FastReader::suits(const Requests& requests) {
    return std::ranges::all_of(requests, [](const Request& request) {
        return !request.notifies() && (request.clock != Clock::none || request.event.hardware);
    });
}

FastReader::FastReader(const Requests& requests, const PerfGroup& group) {
    for (std::size_t i = 0; i < requests.size(); ++i) {
        if (requests[i].clock == Clock::none) {
            registers_.push_back({i, map_page(group.descriptor_of(i))});
        } else {
            clocks_.emplace_back(i, requests[i].clock);
            has_tsc_ |= requests[i].clock == Clock::ticks;
        }
    }
    switch_detector_ = map_page(group.descriptor_of(switch_detector_in(requests)));
}

bool FastReader::anchor(const PerfGroup& group, GroupReading& reading) {
    anchored_lock_ = lock();
    if (!group.read(anchor_)) {
        anchored_lock_ = 1;
        return false;
    }
    // Taken after the read, these leave the clocks a little behind the kernel's, never ahead of it.
    anchored_ns_ = read_clock(CLOCK_MONOTONIC).count();
    anchored_tsc_ = read_tsc();
    reading = anchor_;
    return true;
}

}  // namespace cpc::bind
