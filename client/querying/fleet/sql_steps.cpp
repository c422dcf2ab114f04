#include "querying/fleet/sql_steps.hpp"

#include <fmt/core.h>

namespace cpc::client {
namespace {

/// Steps of one length that follow each other, from `first` up to `end`.
struct EvenSteps {
    Span first;
    WallTime end;

    bool continue_with(const Span& step) const {
        return step.length() == first.length() && (step.start - first.start) % first.length() == Duration();
    }

    std::string sql() const {
        return fmt::format("toInt64({0} + (intDiv(end_ns - 1 - toInt64({0}), {1}) + 1) * {1})",
                           first.start.time_since_epoch().count(), first.length().count());
    }
};

}  // namespace

std::string sql_step_end(const Span& period, Duration step) {
    const auto step_after = [&](WallTime time) { return step_of(time + Duration(1), step); };
    // Clocks change months apart, so short steps are skipped a stride at a time where they stay even.
    const Duration stride = std::chrono::minutes(15);
    const Span first = step_after(period.start);
    EvenSteps even = {first, first.end};
    std::string cases;
    while (even.end < period.end) {
        if (const Span far = step_after(even.end + stride); step < stride && even.continue_with(far)) {
            even.end = far.end;
        } else if (const Span next = step_after(even.end); even.continue_with(next)) {
            even.end = next.end;
        } else {
            cases += fmt::format("end_ns <= {}, {}, ", even.end.time_since_epoch().count(), even.sql());
            even = {next, next.end};
        }
    }
    return cases.empty() ? even.sql() : "multiIf(" + cases + even.sql() + ")";
}

}  // namespace cpc::client
