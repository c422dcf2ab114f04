#include "querying/listing/step_axis.hpp"

#include <catch2/catch.hpp>

using namespace cpc;
using namespace cpc::client;
using namespace std::chrono_literals;

TEST_CASE("days of 23 and 25 hours have one number each, with rows or without") {
    const auto odd_hours = GENERATE(23, 25);
    std::vector<Span> days;
    WallTime start(1000h);
    for (const int hours : {24, 24, odd_hours, 24, 24, 24}) {
        days.push_back({start, start + 1h * hours});
        start = days.back().end;
    }
    const bool has_rows = GENERATE(false, true);
    const StepAxis axis({days[4], days[1], days[4], days[has_rows ? 2 : 3]}, 24h);
    for (std::int64_t number = -1; number < 5; ++number) {
        const Span& day = days[number + 1];
        CAPTURE(odd_hours, has_rows, number);
        CHECK(axis.number_at(day.start + 1ns) == number);
        CHECK(axis.number_at(day.end) == number);
        CHECK(axis.span_of(number).start == day.start);
        CHECK(axis.span_of(number).end == day.end);
    }
}
