#include "base/calendar.hpp"

#include <catch2/catch.hpp>

#include "time_zone.hpp"

namespace cpc::test {
namespace {

using namespace std::chrono;

WallTime utc(year_month_day day, Duration time) {
    return sys_days(day) + time;
}

}  // namespace

TEST_CASE("a day runs from one local midnight to the next") {
    const TimeZone zone(los_angeles);
    const Span winter = step_of(utc(2026y / 12 / 1, 3h), 24h);
    CHECK((winter.start == utc(2026y / 11 / 30, 8h) && winter.end == utc(2026y / 12 / 1, 8h)));
    CHECK(step_of(winter.end, 24h).end == winter.end);
    CHECK(step_of(utc(2026y / 3 / 8, 20h), 24h).length() == 23h);
    CHECK(step_of(utc(2026y / 11 / 1, 20h), 24h).length() == 25h);
    CHECK(month_of(winter.end) == 2026y / 11);
    CHECK(month_of(winter.end + 1ns) == 2026y / 12);
}

TEST_CASE("an hour begins when the local clock says so") {
    const TimeZone zone("IST-5:30");
    CHECK(step_of(utc(2026y / 12 / 1, 3h), 1h).start == utc(2026y / 12 / 1, 150min));
}

TEST_CASE("steps leave no moment out and have none twice, also where the clock skips midnight") {
    const TimeZone zone(GENERATE(los_angeles, "CST5CDT,M3.2.0/0,M11.1.0/1", "UTC0"));
    const Duration step = GENERATE(as<Duration>(), 10min, 45min, 1h, 90min, 2h, 7h, 24h, 168h);
    for (const WallTime from : {utc(2026y / 3 / 6, 0h), utc(2026y / 10 / 30, 0h)}) {
        Span last = step_of(from, step);
        for (WallTime time = from; time < from + 120h; time += 5min) {
            const Span now = step_of(time, step);
            REQUIRE((now.start < time && time <= now.end));
            REQUIRE((now.start == last.end || (now.start == last.start && now.end == last.end)));
            last = now;
        }
    }
}

}  // namespace cpc::test
