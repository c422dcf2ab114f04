#include "bind/bound_counters.hpp"

#include <utility>

namespace cpc::bind {

BoundCounters::BoundCounters(const Requests& requests, const Counts& presets, const Target& target)
    : counters_(open_counters(requests, target)), size_(requests.size()), presets_(presets) {}

Fault BoundCounters::begin() noexcept {
    const Fault fault = restart();
    return fault ? fault : counters_->confirm();
}

Fault BoundCounters::restart() noexcept {
    // A signal handler that restarts during this restart must not start the counters.
    const bool enabled = std::exchange(enabled_, false);
    compiler_fence();
    Reading reading;
    Fault fault = counters_->stop();
    fault = fault ? fault : counters_->read(reading);
    if (!fault) {
        for (std::size_t i = 0; i < size_; ++i) {
            offsets_[i] = presets_[i] - reading.counts[i];
        }
        ++restarts_;
        counters_->rearm(presets_);
    }
    compiler_fence();
    enabled_ = enabled;
    return fault || !enabled ? fault : counters_->start();
}

Fault BoundCounters::set_enabled(bool enabled) noexcept {
    if (std::exchange(enabled_, enabled) == enabled) {
        return {EINVAL, enabled ? "cannot enable the set: it is not disabled (EINVAL)."
                                : "cannot disable the set: it is disabled already (EINVAL)."};
    }
    compiler_fence();
    const Fault fault = enabled ? counters_->start() : counters_->stop();
    if (fault) {
        enabled_ = !enabled;
    }
    return fault;
}

Fault BoundCounters::set_preset(int index, std::uint64_t preset) noexcept {
    if (static_cast<std::size_t>(index) >= size_) {
        return {EINVAL, "cannot change the preset: the set has no request with that index (EINVAL)."};
    }
    presets_[index] = preset;
    return {};
}

}  // namespace cpc::bind
