#include "base/calendar.hpp"

#include <algorithm>
#include <ctime>

namespace cpc {
namespace {

using namespace std::chrono_literals;

Duration zone_offset(WallTime time) {
    const std::time_t seconds = std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
    std::tm fields{};
    localtime_r(&seconds, &fields);
    return std::chrono::seconds(fields.tm_gmtoff);
}

/// The first moment at which the local clock has reached `reading`, which it may skip or show twice.
WallTime first_reaching(WallTime reading) {
    const auto [early, late] =
        std::minmax({reading - zone_offset(reading - 24h), reading - zone_offset(reading + 24h)});
    return early + zone_offset(early) >= reading ? early : late;
}

WallTime multiple_before(WallTime time, Duration step) {
    const Duration past = time.time_since_epoch() % step;
    return time - (past > Duration{} ? past : past + step);
}

}  // namespace

Span step_of(WallTime end, Duration step) {
    const bool within_hour = 1h % step == 0s;
    const bool local = within_hour || (step % 1h == 0s && 24h % step == 0s) || step % 24h == 0s;
    const Duration offset = local ? zone_offset(end - 1ns) : 0s;
    const WallTime reading = multiple_before(end + offset, step);
    if (!local || within_hour) {
        return {reading - offset, reading - offset + step};
    }
    return {first_reaching(reading), first_reaching(reading + step)};
}

std::chrono::year_month month_of(WallTime end) {
    const WallTime start = step_of(end, 24h).start;
    const std::chrono::year_month_day day(std::chrono::floor<std::chrono::days>(start + zone_offset(start)));
    return day.year() / day.month();
}

}  // namespace cpc
