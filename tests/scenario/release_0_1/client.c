// A program of release 0.1's time. It prints each user's stored CPU time, and a sum of two buffers.
#include <cpc/query.h>
#include <libcpc.h>
#include <stdio.h>

static int print_users(void) {
    cpcq_client* client;
    cpcq_query* query;
    cpcq_answer* answer;
    if (cpcq_connect(NULL, 0, &client) != CPCQ_OK || cpcq_query_new(CPCQ_BY_USER, &query) != CPCQ_OK ||
        cpcq_query_set_int(query, CPCQ_OPT_SINCE_NS, 1) != CPCQ_OK ||
        cpcq_get_history(client, query, &answer) != CPCQ_OK) {
        return puts(cpcq_last_error());
    }
    for (size_t row = 0; row < cpcq_answer_rows(answer); ++row) {
        int64_t uid;
        cpcq_count count;
        char text[CPCQ_COUNT_TEXT_SIZE];
        if (cpcq_row_int(answer, row, CPCQ_ROW_UID, &uid) &&
            cpcq_row_count(answer, row, CPCQ_CPU_TIME, &count) == CPCQ_COUNTED) {
            printf("%" PRId64 " %s\n", uid, cpcq_count_format(&count, text));
        }
    }
    cpcq_answer_free(answer);
    cpcq_query_free(query);
    cpcq_disconnect(client);
    return 0;
}

static int print_sum(void) {
    cpc_t* cpc = cpc_open(CPC_VER_CURRENT);
    cpc_set_t* set = cpc_set_create(cpc);
    const int index = cpc_set_add_request(cpc, set, "page-faults", 0, CPC_COUNT_USER, 0, NULL);
    cpc_buf_t* buffer = cpc_buf_create(cpc, set);
    uint64_t value = 0;
    cpc_buf_set(cpc, buffer, index, 21);
    cpc_buf_add(cpc, buffer, buffer, buffer);
    cpc_buf_get(cpc, buffer, index, &value);
    printf("buffer %" PRIu64 "\n", value);
    return cpc_close(cpc);
}

int main(void) {
    return print_users() != 0 || print_sum() != 0;
}
