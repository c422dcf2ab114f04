#pragma once

#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <vector>

#include "runtime/event_loop.hpp"
#include "store/store.hpp"

namespace cpc {

/// Carries changes of labels to the store, one write at a time, and keeps those that could not be stored for
/// the next try. Loop thread only.
class LabelWriter {
public:
    using Done = std::function<void(const std::optional<Error>&)>;

    LabelWriter(EventLoop& loop, Store& store) : loop_(loop), store_(store) {}

    /// Calls `done` once this update and all before it are stored, or could not be.
    void write(LabelUpdate update, Done done);
    /// Tries again after a failure.
    void retry();
    /// Stores what is left, once the loop has stopped. Throws Error.
    void finish();

    /// Why the latest write failed.
    const std::optional<Error>& fault() const { return fault_; }

private:
    void written();

    EventLoop& loop_;
    Store& store_;
    LabelUpdate waiting_;
    std::vector<Done> after_waiting_;
    std::shared_ptr<LabelUpdate> writing_;
    std::vector<Done> after_writing_;
    std::future<std::optional<Error>> outcome_;
    std::optional<Error> fault_;
};

}  // namespace cpc
