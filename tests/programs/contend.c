// Usage: contend NAME MODE MILLISECONDS
//
// Takes that name, prints its pid and waits for a line. Then it wants a CPU for so long, and prints the CPU
// time and the first thread's wait, by the kernel's own accounts.
//   spin     never sleeps
//   tick     wakes each millisecond, and runs for 20 microseconds
//   forks    starts one process after another, each of which runs for a millisecond
//   threads  spins in four threads
#include <err.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "work.h"

static uint64_t end_ns;

static bool goes_on(void) {
    return clock_ns(CLOCK_MONOTONIC) < end_ns;
}

static void* keep_spinning(void* unused) {
    while (goes_on()) {
        run_instructions(100000);
    }
    return unused;
}

static void tick(void) {
    while (goes_on()) {
        usleep(1000);
        spin(20000);
    }
}

static void keep_forking(void) {
    while (goes_on()) {
        const pid_t child = fork();
        require(child >= 0, "fork");
        if (child == 0) {
            spin(1000000);
            _exit(0);
        }
        require(waitpid(child, NULL, 0) == child, "waitpid");
    }
}

static void spin_in_threads(void) {
    pthread_t others[3];
    for (int index = 0; index < 3; ++index) {
        others[index] = start_thread(keep_spinning, NULL);
    }
    keep_spinning(NULL);
    for (int index = 0; index < 3; ++index) {
        join_thread(others[index]);
    }
}

static void report(void) {
    struct rusage children;
    require(getrusage(RUSAGE_CHILDREN, &children) == 0, "getrusage");
    const long children_us = (children.ru_utime.tv_sec + children.ru_stime.tv_sec) * 1000000 +
                             children.ru_utime.tv_usec + children.ru_stime.tv_usec;
    char wait_ns[24];
    FILE* file = fopen("/proc/thread-self/schedstat", "re");
    require(file != NULL && fscanf(file, "%*s %23s", wait_ns) == 1, "schedstat");
    fclose(file);
    printf("{\"cpu_ns\": %ld, \"wait_ns\": %s}\n",
           (long)clock_ns(CLOCK_PROCESS_CPUTIME_ID) + 1000 * children_us, wait_ns);
}

int main(int argc, char** argv) {
    if (argc != 4) {
        errx(2, "usage: contend NAME MODE MILLISECONDS");
    }
    require(prctl(PR_SET_NAME, argv[1]) == 0, "prctl");
    printf("{\"pid\": %d}\n", getpid());
    wait_for_line();
    end_ns = clock_ns(CLOCK_MONOTONIC) + parse_number(argv[3]) * 1000000;
    if (strcmp(argv[2], "spin") == 0) {
        keep_spinning(NULL);
    } else if (strcmp(argv[2], "tick") == 0) {
        tick();
    } else if (strcmp(argv[2], "forks") == 0) {
        keep_forking();
    } else if (strcmp(argv[2], "threads") == 0) {
        spin_in_threads();
    } else {
        errx(2, "there is no mode %s", argv[2]);
    }
    report();
}
