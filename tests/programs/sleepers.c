// Usage: sleepers COUNT [AWAKE]
//
// Starts that many threads, which sleep until the input ends. Prints once all of them have run.
// AWAKE of them wake twice a second.
#include <err.h>
#include <semaphore.h>
#include <stdio.h>
#include <unistd.h>

#include "work.h"

static sem_t started;

static void* sleeper(void* wakes) {
    sem_post(&started);
    while (wakes != NULL) {
        usleep(500000);
    }
    pause();
    return NULL;
}

int main(int argc, char** argv) {
    if (argc != 2 && argc != 3) {
        errx(2, "usage: sleepers COUNT [AWAKE]");
    }
    const long count = parse_number(argv[1]);
    const long awake = argc == 3 ? parse_number(argv[2]) : 0;
    sem_init(&started, 0, 0);
    for (long i = 0; i < count; ++i) {
        start_thread(sleeper, i < awake ? &started : NULL);
    }
    for (long i = 0; i < count; ++i) {
        sem_wait(&started);
    }
    printf("{\"pid\": %d}\n", getpid());
    while (wait_for_line()) {
    }
    return 0;
}
