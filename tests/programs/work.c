#include "work.h"

#include <err.h>
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

void require(bool ok, const char* what) {
    if (!ok) {
        err(1, "%s", what);
    }
}

long parse_number(const char* text) {
    char* end = NULL;
    const long number = strtol(text, &end, 10);
    if (end == text || *end != '\0') {
        errx(2, "not a number: %s", text);
    }
    return number;
}

uint64_t clock_ns(clockid_t clock) {
    struct timespec now;
    require(clock_gettime(clock, &now) == 0, "clock_gettime");
    return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

void spin(uint64_t ns) {
    const uint64_t end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + ns;
    while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end) {
    }
}

void touch_pages(long pages) {
    const size_t page_size = sysconf(_SC_PAGESIZE);
    const size_t size = pages * page_size;
    char* memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(memory != MAP_FAILED, "mmap");
    // One huge page would stand for hundreds. A kernel without them refuses the advice.
    require(madvise(memory, size, MADV_NOHUGEPAGE) == 0 || errno == EINVAL, "madvise");
    for (size_t offset = 0; offset < size; offset += page_size) {
        ((volatile char*)memory)[offset] = 1;
    }
    munmap(memory, size);
}

// In assembly, so that the count does not depend on the compiler.
void run_instructions(long count) {
    long turns = count / 10;
#ifdef __aarch64__
    __asm__ volatile("1: .rept 8; nop; .endr; subs %0, %0, #1; b.ne 1b" : "+r"(turns) : : "cc");
#else
    __asm__ volatile("1: .rept 8; nop; .endr; dec %0; jnz 1b" : "+r"(turns) : : "cc");
#endif
}

static cpu_set_t usable;

int usable_cpus(void) {
    if (CPU_COUNT(&usable) == 0) {
        require(sched_getaffinity(0, sizeof usable, &usable) == 0, "sched_getaffinity");
    }
    return CPU_COUNT(&usable);
}

int pin_to_usable_cpu(int index) {
    int cpu = -1;
    for (int left = index % usable_cpus(); left >= 0;) {
        ++cpu;
        left -= CPU_ISSET(cpu, &usable) ? 1 : 0;
    }
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    require(sched_setaffinity(0, sizeof only, &only) == 0, "sched_setaffinity");
    return cpu;
}

pthread_t start_thread(void* (*body)(void*), void* argument) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    pthread_t thread;
    errno = pthread_create(&thread, &attributes, body, argument);
    require(errno == 0, "pthread_create");
    pthread_attr_destroy(&attributes);
    return thread;
}

void join_thread(pthread_t thread) {
    errno = pthread_join(thread, NULL);
    require(errno == 0, "pthread_join");
}

void wait_until_asleep(pid_t tid) {
    // Unlike the state in `stat`, this file says "running" until the switch is complete.
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/syscall", tid);
    for (int first = 'r'; first == 'r'; usleep(200)) {
        FILE* file = fopen(path, "re");
        require(file != NULL, path);
        first = fgetc(file);
        fclose(file);
    }
}

bool wait_for_line(void) {
    fflush(stdout);
    // Unbuffered, so that lines meant for the program after an exec are left for it.
    char byte = 0;
    while (read(STDIN_FILENO, &byte, 1) == 1) {
        if (byte == '\n') {
            return true;
        }
    }
    return false;
}

static int compare(const void* left, const void* right) {
    const double a = *(const double*)left;
    const double b = *(const double*)right;
    return (a > b) - (a < b);
}

double median(double* values, long count) {
    qsort(values, count, sizeof *values, compare);
    return values[count / 2];
}
