#include "server/coarse_cores.hpp"

#include <algorithm>
#include <numeric>

namespace cpc {

CoarseCores::CoarseCores(Recorder& recorder, Duration interval)
    : recorder_(recorder),
      interval_(interval),
      rollups_(recorder.rollups()),
      follower_(
          std::make_shared<Recorder::Follower>([this](const Advance& rollup) { add(rollup.interval); })) {
    recorder.follow_rollups(follower_);
}

void CoarseCores::add(const Interval& rollup) {
    withheld_.interval.add_cores(rollup);
    // Not a whole interval, because the rollup after a late tick is a little short.
    if (withheld_.interval.elapsed < interval_ / 2) {
        return;
    }
    rollups_ = recorder_.rollups();
    Recorder::notify(followers_, withheld_);
    withheld_ = {};
}

HistoryPeriod CoarseCores::coarsen(HistoryPeriod period) const {
    // A divisor of ten seconds leaves whole minutes as they are.
    const Duration grain(std::gcd(interval_.count(), Duration(std::chrono::seconds(10)).count()));
    const auto on_grid = [&](WallTime time) { return time - time.time_since_epoch() % grain; };
    const WallTime now =
        std::max<WallTime>(std::chrono::system_clock::now(), recorder_.ledger().overall().end);
    period.until = on_grid(std::min(period.until.value_or(now), now));
    if (period.since) {
        period.since = std::min(on_grid(*period.since), *period.until);
    }
    if (period.step) {
        period.step = std::max(grain, *period.step - *period.step % grain);
    }
    return period;
}

}  // namespace cpc
