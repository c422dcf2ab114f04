/* Prints how busy each core is, three times, from a poll() loop that could wait for other things too.
 *
 *     cc watch_cores.c $(pkg-config --cflags --libs libcpc) -o watch_cores && ./watch_cores
 */
#include <cpc/query.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>

static void print_cores(const cpcq_answer* answer) {
    for (size_t row = 0; row < cpcq_answer_rows(answer); ++row) {
        int64_t cpu = 0;
        cpcq_count busy;
        cpcq_count idle;
        /* One interval's nanoseconds fit the low half. */
        if (cpcq_row_get_int(answer, row, "cpu", &cpu) && cpcq_row_count(answer, row, CPCQ_CPU_TIME, &busy) &&
            cpcq_row_idle(answer, row, CPCQ_CPU_TIME, &idle)) {
            printf("cpu %" PRId64 ": busy %" PRIu64 " ns, idle %" PRIu64 " ns\n", cpu, busy.low, idle.low);
        }
    }
}

static cpcq_result print_intervals(cpcq_client* client, int intervals) {
    while (intervals > 0) {
        struct pollfd daemon = {cpcq_poll_fd(client), POLLIN, 0};
        poll(&daemon, 1, cpcq_poll_timeout(client));

        cpcq_answer* answer = NULL;
        const cpcq_result result = cpcq_next(client, 0, &answer);
        if (result < 0) {
            return result;
        }
        if (result == CPCQ_OK) {
            print_cores(answer);
            cpcq_answer_free(answer);
            --intervals;
        }
    }
    return CPCQ_OK;
}

int main(void) {
    cpcq_client* client = NULL;
    cpcq_query* query = NULL;
    const bool failed = cpcq_connect(NULL, 0, &client) < 0 || cpcq_query_new_by("core", &query) < 0 ||
                        cpcq_query_set_int(query, CPCQ_OPT_INTERVAL_NS, 250000000) < 0 ||
                        cpcq_watch(client, query) < 0 || print_intervals(client, 3) < 0;
    if (failed) {
        fprintf(stderr, "watch_cores: %s\n", cpcq_last_error());
    }
    cpcq_query_free(query);
    cpcq_disconnect(client);
    return failed ? 1 : 0;
}
