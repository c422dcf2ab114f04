#include <libcpc.hpp>
#include <thread>

#include "check.h"

namespace {

template <class Failure, class Action>
Failure failure_of(Action action) {
    try {
        action();
    } catch (const Failure& failure) {
        return failure;
    }
    CHECK(false);
    std::abort();
}

libcpc::Counters count_faults() {
    return libcpc::Counters({"page-faults"}, CPC_COUNT_USER);
}

}  // namespace

TEST(scopes_nest_and_add_up) {
    libcpc::Counters counters = count_faults();
    libcpc::Counts outer;
    libcpc::Counts inner;
    for (int turn = 0; turn < 2; ++turn) {
        touch_pages(700);
        const libcpc::Scope around(counters, outer);
        touch_pages(300);
        const libcpc::Scope within(counters, inner);
        touch_pages(500);
    }
    CHECK_FAULTS(inner[0], 1000);
    CHECK_FAULTS((outer - inner)[0], 600);
    CHECK((outer + inner)[0] == outer[0] + inner[0]);
    failure_of<std::out_of_range>([&] { return outer[1]; });
}

TEST(counters_stop_and_restart) {
    libcpc::Counters counters = count_faults();
    touch_pages(1000);
    counters.restart();
    counters.disable();
    touch_pages(1000);
    counters.enable();
    touch_pages(500);
    CHECK_FAULTS(counters.sample()[0], 500);
}

TEST(a_failure_throws_the_librarys_reason_and_leaks_nothing) {
    const int descriptors = open_descriptors();
    const auto error = failure_of<std::system_error>([] { libcpc::Counters({"no-such-event"}); });
    CHECK(error.code() == std::errc::invalid_argument &&
          strstr(error.what(), "\"no-such-event\"") != nullptr);
    count_faults();
    CHECK(open_descriptors() == descriptors);
}

TEST(a_scope_that_cannot_be_measured_spoils_its_total) {
    libcpc::Counters first = count_faults();
    libcpc::Counts total;
    {
        const libcpc::Scope scope(first, total);
        const libcpc::Counters second = count_faults();
        failure_of<std::system_error>([&] { first.disable(); });
    }
    CHECK(!total.complete() && !(libcpc::Counts() + total).complete());
    failure_of<std::system_error>([&] { return total[0]; });
}

TEST(a_standard_thread_inherits) {
    cpc_set_t* set = bound_fault_set(0, CPC_BIND_LWP_INHERIT);
    std::thread([set] {
        touch_pages(1000);
        CHECK_FAULTS(count_of(set, 0), 1000);
    }).join();
}
