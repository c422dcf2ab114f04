#include <unistd.h>

#include "check.h"

static cpc_set_t* set_of_two(void) {
    cpc_set_t* set = fault_set(0);
    CHECK(cpc_set_add_request(cpc, set, "cpu-time", 0, BOTH_MODES, 0, NULL) == 1);
    return set;
}

static cpc_buf_t* buffer_of(uint64_t first, uint64_t second) {
    cpc_buf_t* buf = cpc_buf_create(cpc, set_of_two());
    CHECK(cpc_buf_set(cpc, buf, 0, first) == 0 && cpc_buf_set(cpc, buf, 1, second) == 0);
    return buf;
}

static bool holds(cpc_buf_t* buf, uint64_t first, uint64_t second) {
    return count_in(buf, 0) == first && count_in(buf, 1) == second;
}

TEST(a_buffer_starts_as_zeros_and_is_destroyed_once) {
    cpc_buf_t* buf = cpc_buf_create(cpc, set_of_two());
    CHECK(holds(buf, 0, 0) && cpc_buf_hrtime(cpc, buf) == 0 && cpc_buf_tick(cpc, buf) == 0);
    CHECK(cpc_buf_destroy(cpc, buf) == 0);
    FAILS(cpc_buf_destroy(cpc, buf), EINVAL, NO_SUBCODE);
}

TEST(a_buffer_has_only_its_sets_indexes) {
    cpc_buf_t* buf = buffer_of(UINT64_MAX, 2);
    uint64_t value = 5;
    FAILS(cpc_buf_get(cpc, buf, 2, &value), EINVAL, NO_SUBCODE);
    FAILS(cpc_buf_get(cpc, buf, -1, &value), EINVAL, NO_SUBCODE);
    FAILS(cpc_buf_get(cpc, buf, 0, NULL), EINVAL, NO_SUBCODE);
    FAILS(cpc_buf_set(cpc, buf, 2, 0), EINVAL, NO_SUBCODE);
    FAILS(cpc_buf_set(cpc, NULL, 0, 0), EINVAL, NO_SUBCODE);
    FAILS(cpc_buf_hrtime(cpc, NULL), EINVAL, NO_SUBCODE);
    CHECK(value == 5 && holds(buf, UINT64_MAX, 2));
}

TEST(sums_and_differences_wrap_and_may_replace_an_operand) {
    cpc_buf_t* a = buffer_of(UINT64_MAX, 10);
    cpc_buf_t* b = buffer_of(3, 4);
    cpc_buf_t* dest = buffer_of(9, 9);
    cpc_buf_add(cpc, dest, a, b);
    CHECK(holds(dest, 2, 14));
    cpc_buf_sub(cpc, dest, dest, a);
    CHECK(holds(dest, 3, 4));
    cpc_buf_sub(cpc, b, a, b);
    CHECK(holds(b, UINT64_MAX - 3, 6) && holds(a, UINT64_MAX, 10));
}

TEST(buffers_of_different_sizes_do_not_combine) {
    cpc_buf_t* two = buffer_of(1, 2);
    cpc_buf_t* one = cpc_buf_create(cpc, fault_set(0));
    REPORTS(cpc_buf_add(cpc, two, two, one), EINVAL, NO_SUBCODE);
    REPORTS(cpc_buf_sub(cpc, two, one, two), EINVAL, NO_SUBCODE);
    REPORTS(cpc_buf_copy(cpc, two, one), EINVAL, NO_SUBCODE);
    REPORTS(cpc_buf_zero(cpc, NULL), EINVAL, NO_SUBCODE);
    CHECK(holds(two, 1, 2));
}

TEST(times_and_ticks_go_with_the_counts) {
    cpc_set_t* set = set_of_two();
    cpc_buf_t* early = cpc_buf_create(cpc, set);
    cpc_buf_t* late = cpc_buf_create(cpc, set);
    cpc_buf_t* dest = cpc_buf_create(cpc, set);
    CHECK(cpc_bind_curlwp(cpc, set, 0) == 0 && cpc_set_sample(cpc, set, early) == 0);
    spin(1000000);
    const hrtime_t before = (hrtime_t)clock_ns(CLOCK_MONOTONIC);
    CHECK(cpc_set_sample(cpc, set, late) == 0);
    const hrtime_t time = cpc_buf_hrtime(cpc, late);
    CHECK(before <= time && time <= (hrtime_t)clock_ns(CLOCK_MONOTONIC));
    const uint64_t first = cpc_buf_tick(cpc, early);
    const uint64_t second = cpc_buf_tick(cpc, late);
    CHECK(second > first);

    cpc_buf_sub(cpc, dest, late, early);
    CHECK(cpc_buf_tick(cpc, dest) == second - first && cpc_buf_hrtime(cpc, dest) == time);
    cpc_buf_add(cpc, dest, early, late);
    CHECK(cpc_buf_tick(cpc, dest) == second + first && cpc_buf_hrtime(cpc, dest) == time);
    cpc_buf_zero(cpc, dest);
    CHECK(holds(dest, 0, 0) && cpc_buf_tick(cpc, dest) == 0 && cpc_buf_hrtime(cpc, dest) == 0);
    cpc_buf_copy(cpc, dest, late);
    CHECK(holds(dest, count_in(late, 0), count_in(late, 1)));
    CHECK(cpc_buf_tick(cpc, dest) == second && cpc_buf_hrtime(cpc, dest) == time);
}

static uint64_t read_ticks(void) {
    uint64_t ticks = 0;
#ifdef __aarch64__
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
#else
    ticks = __builtin_ia32_rdtsc();
#endif
    return ticks;
}

TEST(ticks_pass_only_while_the_thread_runs) {
    cpc_set_t* set = set_of_two();
    cpc_buf_t* buf = cpc_buf_create(cpc, set);
    CHECK(cpc_bind_curlwp(cpc, set, 0) == 0);
    const uint64_t start_ticks = read_ticks();
    const uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    spin(20000000);
    usleep(200000);
    const double per_ns =
        (double)(read_ticks() - start_ticks) / (double)(clock_ns(CLOCK_MONOTONIC) - start_ns);
    CHECK(cpc_set_sample(cpc, set, buf) == 0);
    CHECK(count_in(buf, 1) > 19000000 && count_in(buf, 1) < 150000000);
    const double share = (double)cpc_buf_tick(cpc, buf) / ((double)count_in(buf, 1) * per_ns);
    CHECK(share > 0.95 && share < 1.05);
}
