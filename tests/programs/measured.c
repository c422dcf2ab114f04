// Usage: measured still|moving|napping|endless EVENT...
//
// Measures a worker thread with private perf events. Prints its ids while it sleeps; at the first
// line of input lets it work; then prints the events' values, and again at each further line. But
// for `endless`, the worker is asleep at each of those moments, so a test can read the same counts.
#include <err.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "private_event.h"
#include "work.h"

enum { max_events = 8, millisecond = 1000000 };

static sem_t to_worker;
static sem_t to_main;
static pid_t worker_tid;
static int worker_cpu;

static void work(const char* mode) {
    if (strcmp(mode, "still") == 0) {
        spin(300ULL * millisecond);
    } else if (strcmp(mode, "moving") == 0) {
        for (int move = 1; move <= 301; ++move) {
            worker_cpu = pin_to_usable_cpu(move);
            spin(millisecond);
        }
    } else if (strcmp(mode, "napping") == 0) {
        // Each slice is far shorter than a timer tick.
        for (int nap = 0; nap < 500; ++nap) {
            spin(millisecond / 5);
            usleep(500);
        }
    } else if (strcmp(mode, "endless") == 0) {
        // With this weight the thread keeps its CPU even on a loaded machine.
        require(setpriority(PRIO_PROCESS, worker_tid, -20) == 0, "setpriority");
        sem_post(&to_main);
        for (;;) {
            spin(millisecond);
        }
    } else {
        errx(2, "unknown mode: %s", mode);
    }
}

static void* worker(void* mode) {
    worker_tid = gettid();
    worker_cpu = pin_to_usable_cpu(0);
    sem_post(&to_main);
    sem_wait(&to_worker);
    work(mode);
    sem_post(&to_main);
    sem_wait(&to_worker);
    return NULL;
}

int main(int argc, char** argv) {
    const int events = argc - 2;
    if (events < 1 || events > max_events) {
        errx(2, "usage: measured MODE EVENT...");
    }
    char** names = argv + 2;
    sem_init(&to_worker, 0, 0);
    sem_init(&to_main, 0, 0);
    start_thread(worker, argv[1]);
    sem_wait(&to_main);
    wait_until_asleep(worker_tid);

    int descriptors[max_events];
    for (int i = 0; i < events; ++i) {
        descriptors[i] = open_private_event(names[i], worker_tid);
    }
    printf("{\"pid\": %d, \"tid\": %d}\n", getpid(), worker_tid);
    wait_for_line();

    sem_post(&to_worker);
    sem_wait(&to_main);
    if (strcmp(argv[1], "endless") != 0) {
        wait_until_asleep(worker_tid);
    }
    do {
        printf("{\"cpu\": %d, \"counts\": {", worker_cpu);
        for (int i = 0; i < events; ++i) {
            printf("%s\"%s\": %ju", i ? ", " : "", names[i], (uintmax_t)read_private_event(descriptors[i]));
        }
        printf("}}\n");
    } while (wait_for_line());
    return 0;
}
