#pragma once

#include <optional>

#include "pmu/event.hpp"
#include "profiling/unwind/unwinder.hpp"

namespace cpc::client {

struct Sampling {
    EventSpec event;
    /// Whether the user chose the event, and its modes. What they left open may give way to what works.
    bool event_chosen = false;
    bool mode_chosen = false;
    /// One of the two.
    std::optional<std::uint64_t> period;
    std::optional<std::uint64_t> frequency;
    /// 0: only the sampled instruction, with no stack.
    std::uint32_t stack_bytes = 0;
    std::size_t cache_size = default_cache_size;

    const char* mode() const {
        return event.exclude_kernel ? "user" : event.exclude_user ? "kernel" : "both";
    }
};

perf_event_attr attributes_of(const Sampling& sampling);

/// What this process can sample on this machine, with a note for each thing that gave way. Throws Error.
Sampling practicable(Sampling wanted, std::vector<std::string>& notes);

}  // namespace cpc::client
