#pragma once

#include "bind/counters.hpp"
#include "bind/user_page.hpp"

namespace cpc::bind {

/// A bound set's counters for one target, offset so that they start from the presets. A signal handler may
/// call any method while another is under way.
class BoundCounters {
public:
    /// Nothing counts until the first restart. Throws Error.
    BoundCounters(const Requests& requests, const Counts& presets, const Target& target);

    Fault sample(Reading& reading) noexcept {
        for (;;) {
            const unsigned restarts = restarts_;
            compiler_fence();
            if (const Fault fault = counters_->read(reading)) {
                return fault;
            }
            for (std::size_t i = 0; i < size_; ++i) {
                reading.counts[i] += offsets_[i];
            }
            compiler_fence();
            if (restarts == restarts_) {
                return {};
            }
        }
    }

    /// The first restart, which also checks that the kernel has put the events on the PMU.
    Fault begin() noexcept;
    Fault restart() noexcept;
    Fault set_enabled(bool enabled) noexcept;
    Fault set_preset(int index, std::uint64_t preset) noexcept;

    std::size_t size() const { return size_; }
    const Counts& presets() const { return presets_; }
    Counters& counters() const { return *counters_; }

private:
    std::unique_ptr<Counters> counters_;
    std::size_t size_;
    unsigned restarts_ = 0;
    bool enabled_ = true;
    Counts offsets_{};
    Counts presets_;
};

}  // namespace cpc::bind
