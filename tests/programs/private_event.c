#include "private_event.h"

#include <err.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "work.h"

static const struct {
    const char* name;
    uint32_t type;
    uint64_t config;
} generic_events[] = {
    {"cpu-time", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK},
    {"context-switches", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
    {"migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS},
    {"page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
    {"cache-references", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES},
};

static uint32_t msr_type(void) {
    FILE* file = fopen("/sys/bus/event_source/devices/msr/type", "re");
    char line[16];
    require(file != NULL && fgets(line, sizeof line, file) != NULL, "the msr PMU");
    fclose(file);
    line[strcspn(line, "\n")] = '\0';
    return (uint32_t)parse_number(line);
}

static struct perf_event_attr describe(const char* name) {
    struct perf_event_attr attr = {.size = sizeof attr};
    if (strcmp(name, "tsc") == 0) {
        attr.type = msr_type();
        return attr;
    }
    for (size_t i = 0; i < sizeof generic_events / sizeof *generic_events; ++i) {
        if (strcmp(name, generic_events[i].name) == 0) {
            attr.type = generic_events[i].type;
            attr.config = generic_events[i].config;
            return attr;
        }
    }
    errx(2, "unknown event: %s", name);
}

int open_private_event(const char* name, pid_t tid) {
    struct perf_event_attr attr = describe(name);
    const int descriptor = (int)syscall(SYS_perf_event_open, &attr, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    require(descriptor >= 0, name);
    return descriptor;
}

uint64_t read_private_event(int descriptor) {
    uint64_t value = 0;
    require(read(descriptor, &value, sizeof value) == sizeof value, "reading a perf event");
    return value;
}
