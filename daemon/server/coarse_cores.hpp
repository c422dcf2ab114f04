#pragma once

#include <memory>

#include "recorder/recorder.hpp"

namespace cpc {

/// The cores' counts as an ordinary user may see them. They reveal everyone's activity, so they must stay
/// about as coarse as the interval, although any user can force early rollups by ending thousands of threads.
class CoarseCores {
public:
    CoarseCores(Recorder& recorder, Duration interval);
    CoarseCores(const CoarseCores&) = delete;
    CoarseCores& operator=(const CoarseCores&) = delete;

    /// A copy of the recorder's rollups, refreshed at most once in half an interval.
    const Rollups& rollups() const { return rollups_; }
    /// Calls the follower whenever `rollups` is refreshed, for as long as the caller keeps it alive.
    void follow(const std::shared_ptr<Recorder::Follower>& follower) { followers_.push_back(follower); }
    /// The period with its edges on a fixed grid, so that no two queries differ by one short rollup.
    HistoryPeriod coarsen(HistoryPeriod period) const;

private:
    void add(const Interval& rollup);

    const Recorder& recorder_;
    Duration interval_;
    Rollups rollups_;
    Advance withheld_;
    Recorder::Followers followers_;
    std::shared_ptr<Recorder::Follower> follower_;
};

}  // namespace cpc
