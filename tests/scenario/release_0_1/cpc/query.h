/* The header of release 0.1, less its comments. It must never change. */
#ifndef CPC_QUERY_H
#define CPC_QUERY_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)
typedef struct cpcq_client cpcq_client;
typedef struct cpcq_query cpcq_query;
typedef struct cpcq_answer cpcq_answer;
typedef struct cpcq_value cpcq_value;
typedef enum cpcq_result {
    CPCQ_OK = 0,
    CPCQ_AGAIN = 1,
    CPCQ_E_INVALID = -1,
    CPCQ_E_NO_DAEMON = -2,
    CPCQ_E_PERMISSION = -3,
    CPCQ_E_LIMIT = -4,
    CPCQ_E_FAILED = -5,
    CPCQ_E_CLOSED = -6,
    CPCQ_E_TIMEOUT = -7,
    CPCQ_E_PROTOCOL = -8
} cpcq_result;
const char* cpcq_last_error(void);
typedef struct cpcq_count {
    uint64_t low;
    uint64_t high;
} cpcq_count;
#define CPCQ_COUNT_TEXT_SIZE 40
char* cpcq_count_format(const cpcq_count* count, char* text);
cpcq_result cpcq_connect(const char* socket_path, int timeout_ms, cpcq_client** client);
void cpcq_disconnect(cpcq_client* client);
typedef enum cpcq_grouping {
    CPCQ_BY_THREAD = 0,
    CPCQ_BY_PROCESS = 1,
    CPCQ_BY_CORE = 2,
    CPCQ_BY_USER = 3,
    CPCQ_BY_CGROUP = 4,
    CPCQ_BY_COMMAND = 5,
    CPCQ_BY_CORE_KIND = 6,
    CPCQ_BY_USER_CGROUP = 7
} cpcq_grouping;
typedef enum cpcq_option {
    CPCQ_OPT_PID = 0,
    CPCQ_OPT_TID = 1,
    CPCQ_OPT_UID = 2,
    CPCQ_OPT_CPU = 3,
    CPCQ_OPT_NAME = 4,
    CPCQ_OPT_CGROUP = 5,
    CPCQ_OPT_EXITED = 6,
    CPCQ_OPT_ACTIVE = 7,
    CPCQ_OPT_INTERVAL_NS = 8,
    CPCQ_OPT_SINCE_NS = 9,
    CPCQ_OPT_UNTIL_NS = 10,
    CPCQ_OPT_STEP_NS = 11
} cpcq_option;
cpcq_result cpcq_query_new(cpcq_grouping by, cpcq_query** query);
cpcq_result cpcq_query_set_int(cpcq_query* query, cpcq_option option, int64_t value);
cpcq_result cpcq_query_set_text(cpcq_query* query, cpcq_option option, const char* bytes);
void cpcq_query_free(cpcq_query* query);
cpcq_result cpcq_get_status(cpcq_client* client, cpcq_value** status);
cpcq_result cpcq_get_totals(cpcq_client* client, const cpcq_query* query, cpcq_answer** answer);
cpcq_result cpcq_get_history(cpcq_client* client, const cpcq_query* query, cpcq_answer** answer);
cpcq_result cpcq_get_batch(cpcq_client* client, int64_t after, int64_t through, int64_t step_ns,
                           cpcq_value** reply);
cpcq_result cpcq_track_descendants(cpcq_client* client);
cpcq_result cpcq_get_descendants(cpcq_client* client, cpcq_answer** answer);
cpcq_result cpcq_pause(cpcq_client* client, int64_t duration_ns);
cpcq_result cpcq_resume(cpcq_client* client);
cpcq_result cpcq_watch(cpcq_client* client, const cpcq_query* query);
cpcq_result cpcq_next(cpcq_client* client, int wait_ms, cpcq_answer** answer);
int cpcq_poll_fd(const cpcq_client* client);
int cpcq_poll_timeout(const cpcq_client* client);
typedef enum cpcq_field {
    CPCQ_ROW_THREAD_ID = 0,
    CPCQ_ROW_PROCESS_ID = 1,
    CPCQ_ROW_TID = 2,
    CPCQ_ROW_PID = 3,
    CPCQ_ROW_UID = 4,
    CPCQ_ROW_CPU = 5,
    CPCQ_ROW_THREADS = 6,
    CPCQ_ROW_EXITED = 7,
    CPCQ_ROW_OTHER = 8,
    CPCQ_ROW_STEP_START_NS = 9,
    CPCQ_ROW_STEP_END_NS = 10,
    CPCQ_ROW_NAME = 11,
    CPCQ_ROW_COMMAND = 12,
    CPCQ_ROW_CGROUP = 13,
    CPCQ_ROW_KIND = 14
} cpcq_field;
#define CPCQ_COUNTED 1U
#define CPCQ_SCALED 2U
#define CPCQ_PARTIAL 4U
#define CPCQ_CPU_TIME 0
#define CPCQ_CONTEXT_SWITCHES 1
#define CPCQ_MIGRATIONS 2
size_t cpcq_answer_rows(const cpcq_answer* answer);
size_t cpcq_answer_events(const cpcq_answer* answer);
const char* cpcq_answer_event_name(const cpcq_answer* answer, size_t event);
const cpcq_value* cpcq_answer_info(const cpcq_answer* answer);
void cpcq_answer_free(cpcq_answer* answer);
bool cpcq_row_int(const cpcq_answer* answer, size_t row, cpcq_field field, int64_t* value);
const char* cpcq_row_text(const cpcq_answer* answer, size_t row, cpcq_field field);
unsigned cpcq_row_count(const cpcq_answer* answer, size_t row, size_t event, cpcq_count* count);
unsigned cpcq_row_idle(const cpcq_answer* answer, size_t row, size_t event, cpcq_count* count);
unsigned cpcq_row_charged(const cpcq_answer* answer, size_t row, size_t event, cpcq_count* count);
typedef enum cpcq_type {
    CPCQ_NULL = 0,
    CPCQ_BOOL = 1,
    CPCQ_INT = 2,
    CPCQ_REAL = 3,
    CPCQ_TEXT = 4,
    CPCQ_LIST = 5,
    CPCQ_MAP = 6
} cpcq_type;
cpcq_type cpcq_value_type(const cpcq_value* value);
const cpcq_value* cpcq_value_get(const cpcq_value* map, const char* key);
size_t cpcq_value_size(const cpcq_value* value);
const cpcq_value* cpcq_value_at(const cpcq_value* value, size_t index);
const char* cpcq_value_key(const cpcq_value* map, size_t index);
bool cpcq_value_int(const cpcq_value* value, int64_t* number);
bool cpcq_value_count(const cpcq_value* value, cpcq_count* count);
bool cpcq_value_real(const cpcq_value* value, double* number);
const char* cpcq_value_text(const cpcq_value* value);
void cpcq_value_free(cpcq_value* value);
#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
