#include "check.h"

#include <dirent.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_TESTS = 128, SKIPPED = 77, TIMEOUT_SECONDS = 60 };

cpc_t* cpc;

static struct {
    const char* name;
    void (*body)(void);
} tests[MOST_TESTS];
static int test_count;

static __thread struct {
    int reports;
    int subcode;
    char function[64];
    char message[1024];
} last;

void add_test(const char* name, void (*body)(void)) {
    require(test_count < MOST_TESTS, "room for a test");
    tests[test_count].name = name;
    tests[test_count++].body = body;
}

void check_that(bool holds, const char* text, const char* file, int line) {
    if (!holds) {
        fprintf(stderr, "%s:%d: %s\n  the last report: %s\n", file, line, text, last.message);
        _exit(1);
    }
}

static void keep_report(const char* function, int subcode, const char* format, va_list arguments) {
    ++last.reports;
    last.subcode = subcode;
    snprintf(last.function, sizeof last.function, "%s(", function);
    vsnprintf(last.message, sizeof last.message, format, arguments);
    errno = EDOM;
}

void forget_reports(void) {
    last.reports = errno = 0;
}

void check_report(const char* statement, int code, int subcode, const char* file, int line) {
    check_that(errno == code, "another errno", file, line);
    check_that(last.reports == 1, "not one report", file, line);
    check_that(last.subcode == subcode, "another subcode", file, line);
    check_that(strstr(statement, last.function) != NULL, "another function's name", file, line);
    check_that(strcspn(last.message, "\n") + 1 == strlen(last.message), "not one line", file, line);
}

const char* last_message(void) {
    return last.message;
}

void check_faults(uint64_t count, uint64_t least, const char* file, int line) {
#ifdef __SANITIZE_ADDRESS__
    /* Its shadow memory and its heap take faults too. */
    const uint64_t slack = 450;
#else
    const uint64_t slack = 60;
#endif
    char text[80];
    snprintf(text, sizeof text, "%" PRIu64 " faults, not %" PRIu64, count, least);
    check_that(count - least <= slack, text, file, line);
}

cpc_set_t* fault_set(uint64_t preset) {
    cpc_set_t* set = cpc_set_create(cpc);
    CHECK(cpc_set_add_request(cpc, set, "page-faults", preset, CPC_COUNT_USER, 0, NULL) == 0);
    return set;
}

cpc_set_t* bound_fault_set(uint64_t preset, uint_t flags) {
    cpc_set_t* set = fault_set(preset);
    CHECK(cpc_bind_curlwp(cpc, set, flags) == 0);
    return set;
}

uint64_t count_in(cpc_buf_t* buf, int index) {
    uint64_t count = 0;
    CHECK(cpc_buf_get(cpc, buf, index, &count) == 0);
    return count;
}

uint64_t count_of(cpc_set_t* set, int index) {
    cpc_buf_t* buf = cpc_buf_create(cpc, set);
    CHECK(cpc_set_sample(cpc, set, buf) == 0);
    const uint64_t count = count_in(buf, index);
    CHECK(cpc_buf_destroy(cpc, buf) == 0);
    return count;
}

int open_descriptors(void) {
    DIR* folder = opendir("/proc/self/fd");
    require(folder != NULL, "/proc/self/fd");
    int count = 0;
    while (readdir(folder) != NULL) {
        ++count;
    }
    closedir(folder);
    return count;
}

void reap(pid_t child) {
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static bool may_open_perf_events(void) {
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE, .size = sizeof attributes, .exclude_kernel = 1};
    return close((int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0)) == 0;
}

static bool passes(void (*body)(void)) {
    fflush(stdout);
    if (fork() == 0) {
        alarm(TIMEOUT_SECONDS);
        cpc = cpc_open(CPC_VER_CURRENT);
        CHECK(cpc_seterrhndlr(cpc, keep_report) == 0);
        body();
        CHECK(cpc_close(cpc) == 0);
        exit(0);
    }
    int status = -1;
    wait(&status);
    return status == 0;
}

int main(int argc, char** argv) {
    if (!may_open_perf_events()) {
        puts("skipped: this user may open no perf event");
        return SKIPPED;
    }
    int ran = 0;
    int failed = 0;
    for (int i = 0; i < test_count; ++i) {
        if (argc < 2 || strstr(tests[i].name, argv[1]) != NULL) {
            const bool passed = passes(tests[i].body);
            printf("%s %s\n", passed ? "ok" : "FAILED", tests[i].name);
            ++ran;
            failed += !passed;
        }
    }
    return ran == 0 || failed > 0;
}
