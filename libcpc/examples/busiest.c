/* Prints the totals of one process's busiest thread.
 *
 *     cc busiest.c $(pkg-config --cflags --libs libcpc) -o busiest && ./busiest PID
 */
#include <cpc/query.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void print_counts(const cpcq_answer* answer, size_t row) {
    for (size_t event = 0; event < cpcq_answer_events(answer); ++event) {
        cpcq_count count;
        char digits[CPCQ_COUNT_TEXT_SIZE];
        const unsigned bits = cpcq_row_count(answer, row, event, &count);
        printf("%s: %s%s%s\n", cpcq_answer_event_name(answer, event),
               bits & CPCQ_COUNTED ? cpcq_count_format(&count, digits) : "not counted",
               bits & CPCQ_SCALED ? " (estimate)" : "", bits & CPCQ_PARTIAL ? " (partial)" : "");
    }
}

int main(int argc, char** argv) {
    char* end = NULL;
    const long pid = argc == 2 ? strtol(argv[1], &end, 10) : 0;
    if (pid <= 0 || *end != '\0') {
        fprintf(stderr, "usage: busiest PID\n");
        return 2;
    }

    cpcq_client* client = NULL;
    cpcq_query* query = NULL;
    cpcq_answer* answer = NULL;
    int64_t tid = 0;
    int status = 1;
    if (cpcq_connect(NULL, 0, &client) < 0 || cpcq_query_new_by("thread", &query) < 0 ||
        cpcq_query_set_int(query, CPCQ_OPT_PID, pid) < 0 ||
        cpcq_query_set_int(query, CPCQ_OPT_LIMIT, 1) < 0 || cpcq_get_totals(client, query, &answer) < 0) {
        fprintf(stderr, "busiest: %s\n", cpcq_last_error());
    } else if (!cpcq_row_get_int(answer, 0, "tid", &tid)) {
        fprintf(stderr, "busiest: process %ld has no thread that you may see\n", pid);
    } else {
        printf("tid: %" PRId64 "\n", tid);
        print_counts(answer, 0);
        status = 0;
    }
    cpcq_answer_free(answer);
    cpcq_query_free(query);
    cpcq_disconnect(client);
    return status;
}
