/* Runs each TEST in a process of its own, with a new handle. An argument picks tests by name. */
#pragma once

#include <libcpc.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "work.h"

#define TEST(name)                                              \
    static void name(void);                                     \
    __attribute__((constructor)) static void add_##name(void) { \
        add_test(#name, name);                                  \
    }                                                           \
    static void name(void)

#define CHECK(condition) check_that((condition), #condition, __FILE__, __LINE__)

/* The statement sets errno, and tells the handler once, with that subcode and the function's name. */
#define REPORTS(statement, code, subcode) \
    (forget_reports(), (statement), check_report(#statement, code, subcode, __FILE__, __LINE__))
#define FAILS(call, code, subcode) REPORTS(CHECK((call) == -1), code, subcode)

/* The count is `least`, and the few faults that the test's own code takes. */
#define CHECK_FAULTS(count, least) check_faults(count, least, __FILE__, __LINE__)

enum { NO_SUBCODE = -1, BOTH_MODES = CPC_COUNT_USER | CPC_COUNT_SYSTEM };

extern cpc_t* cpc;

void add_test(const char* name, void (*body)(void));
void check_that(bool holds, const char* text, const char* file, int line);
void forget_reports(void);
void check_report(const char* statement, int code, int subcode, const char* file, int line);
void check_faults(uint64_t count, uint64_t least, const char* file, int line);

/* The calling thread's last message from the library. */
const char* last_message(void);

/* A set that counts page faults in user mode, which takes the least privilege. */
cpc_set_t* fault_set(uint64_t preset);
/* The same, bound to the caller. */
cpc_set_t* bound_fault_set(uint64_t preset, uint_t flags);

uint64_t count_in(cpc_buf_t* buf, int index);
/* From a new sample. */
uint64_t count_of(cpc_set_t* set, int index);

int open_descriptors(void);
/* Waits for a child, which must succeed. */
void reap(pid_t child);

#ifdef __cplusplus
}
#endif
