// Usage: relay THREADS SWITCHES
//
// That many threads on one CPU take turns. For each line of input it makes about so many switches and prints
// the time of one: the median over batches, which leaves out those that another program interrupted. The line
// names events, for each of which every thread has a private perf descriptor meanwhile.
//
// A virtual CPU's speed changes by a third from one moment to the next. So each batch is followed by yields
// that switch to nobody, and its time is scaled to the speed that those had in the first run.
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "private_event.h"
#include "work.h"

enum { least_batch = 200, most_events = 8 };

static struct runner {
    _Alignas(64) sem_t turn;
    pid_t tid;
    int descriptors[most_events];
} * runners;
static long threads;

static void* run(void* argument) {
    struct runner* self = argument;
    self->tid = gettid();
    for (;;) {
        sem_wait(&self->turn);
        sem_post(&runners[(self - runners + 1) % threads].turn);
    }
    return NULL;
}

static double time_laps(long laps) {
    const uint64_t start = clock_ns(CLOCK_MONOTONIC);
    for (long lap = 0; lap < laps; ++lap) {
        sem_post(&runners[1].turn);
        sem_wait(&runners[0].turn);
    }
    return (double)(clock_ns(CLOCK_MONOTONIC) - start) / (double)(laps * threads);
}

static double time_yields(void) {
    const uint64_t start = clock_ns(CLOCK_MONOTONIC);
    for (int count = 0; count < least_batch; ++count) {
        sched_yield();
    }
    return (double)(clock_ns(CLOCK_MONOTONIC) - start);
}

static double median_switch_ns(long switches) {
    const long laps = (least_batch + threads - 1) / threads;
    const long batches = switches / (laps * threads);
    double times[batches];
    double yields[batches];
    time_laps(laps);
    for (long batch = 0; batch < batches; ++batch) {
        times[batch] = time_laps(laps);
        yields[batch] = time_yields();
        times[batch] /= yields[batch];
    }
    static double first_yields;
    if (first_yields == 0) {
        first_yields = median(yields, batches);
    }
    return median(times, batches) * first_yields;
}

int main(int argc, char** argv) {
    require(argc == 3, "usage");
    threads = parse_number(argv[1]);
    runners = aligned_alloc(64, threads * sizeof *runners);
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    // Under this policy a thread that is woken waits for its waker to sleep, so a turn is exactly one switch.
    require(setrlimit(RLIMIT_NOFILE, &files) == 0 &&
                sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0}) == 0,
            "setting up");
    pin_to_usable_cpu(usable_cpus() - 1);
    for (long index = 0; index < threads; ++index) {
        sem_init(&runners[index].turn, 0, 0);
        if (index != 0) {
            start_thread(run, &runners[index]);
        }
    }
    time_laps(1);

    for (char line[256]; fgets(line, sizeof line, stdin) != NULL;) {
        int events = 0;
        for (char* name = strtok(line, " \n"); name != NULL && events < most_events;
             name = strtok(NULL, " \n")) {
            for (long index = 0; index < threads; ++index) {
                runners[index].descriptors[events] =
                    open_private_event(name, index == 0 ? 0 : runners[index].tid);
            }
            ++events;
        }
        const double ns = median_switch_ns(parse_number(argv[2]));
        for (long index = 0; index < threads * events; ++index) {
            close(runners[index / events].descriptors[index % events]);
        }
        if (events != 0) {
            // The kernel calls perf at every switch for a second more, which would slow the next run.
            usleep(1100000);
        }
        printf("{\"ns_per_switch\": %.1f}\n", ns);
        fflush(stdout);
    }
    return 0;
}
