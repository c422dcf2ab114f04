// Usage: overlap FROM UNTIL [FROM UNTIL]
//
// A thread on each of the first CPUs sleeps, spins between those milliseconds, and prints when it really did.
#include <stdio.h>
#include <unistd.h>

#include "work.h"

enum { most_threads = 2, millisecond = 1000000, second = 1000000000 };

struct turn {
    int cpu;
    pid_t tid;
    uint64_t from_ns, until_ns;
};

static void* take_turn(void* argument) {
    struct turn* turn = argument;
    pin_to_usable_cpu(turn->cpu);
    turn->tid = gettid();
    const struct timespec from = {(time_t)(turn->from_ns / second), (long)(turn->from_ns % second)};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &from, NULL);
    turn->from_ns = clock_ns(CLOCK_MONOTONIC);
    uint64_t now_ns = turn->from_ns;
    while (now_ns < turn->until_ns) {
        now_ns = clock_ns(CLOCK_MONOTONIC);
    }
    turn->until_ns = now_ns;
    return NULL;
}

int main(int argc, char** argv) {
    const int count = (argc - 1) / 2;
    require(count <= most_threads && count <= usable_cpus(), "a CPU for each thread");
    const uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    struct turn turns[most_threads];
    pthread_t threads[most_threads];
    for (int i = 0; i < count; ++i) {
        turns[i] = (struct turn){.cpu = i,
                                 .from_ns = start_ns + parse_number(argv[1 + 2 * i]) * millisecond,
                                 .until_ns = start_ns + parse_number(argv[2 + 2 * i]) * millisecond};
        threads[i] = start_thread(take_turn, &turns[i]);
    }
    for (int i = 0; i < count; ++i) {
        join_thread(threads[i]);
    }
    for (int i = 0; i < count; ++i) {
        printf("{\"tid\": %d, \"from_ns\": %lu, \"until_ns\": %lu}\n", turns[i].tid, turns[i].from_ns,
               turns[i].until_ns);
    }
    return 0;
}
