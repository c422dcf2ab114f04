// Usage: pingpong ROUND_TRIPS [EVENT...]
//
// Two threads on one CPU pass a byte through pipes, each with a private perf descriptor for every
// EVENT. Prints the time of a switch: the median over short batches, which leaves out those that
// another program interrupted.
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "private_event.h"
#include "work.h"

enum { batch_trips = 100 };

static int there[2];
static int back[2];

static void open_events(char** names) {
    for (; *names != NULL; ++names) {
        open_private_event(*names, 0);
    }
}

static void* echo(void* names) {
    open_events(names);
    char byte = 0;
    while (read(there[0], &byte, 1) == 1) {
        require(write(back[1], &byte, 1) == 1, "write");
    }
    return NULL;
}

static uint64_t time_batch(void) {
    const uint64_t start = clock_ns(CLOCK_MONOTONIC);
    char byte = 0;
    for (int trip = 0; trip < batch_trips; ++trip) {
        require(write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1, "a round trip");
    }
    return clock_ns(CLOCK_MONOTONIC) - start;
}

static int compare(const void* left, const void* right) {
    const uint64_t a = *(const uint64_t*)left;
    const uint64_t b = *(const uint64_t*)right;
    return (a > b) - (a < b);
}

int main(int argc, char** argv) {
    const long batches = argc < 2 ? 0 : parse_number(argv[1]) / batch_trips;
    if (batches < 1) {
        errx(2, "usage: pingpong ROUND_TRIPS [EVENT...], with at least %d round trips", batch_trips);
    }
    uint64_t* times = calloc(batches, sizeof *times);
    require(times != NULL && pipe(there) == 0 && pipe(back) == 0, "setting up");
    pin_to_usable_cpu(usable_cpus() - 1);
    const pthread_t partner = start_thread(echo, argv + 2);
    open_events(argv + 2);
    for (long i = 0; i < batches; ++i) {
        times[i] = time_batch();
    }
    close(there[1]);
    join_thread(partner);

    qsort(times, batches, sizeof *times, compare);
    const uint64_t median = times[batches / 2];
    printf("{\"ns_per_switch\": %.1f}\n", (double)median / (2.0 * batch_trips));
    free(times);
    return 0;
}
