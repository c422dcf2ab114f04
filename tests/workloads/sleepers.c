// Usage: sleepers COUNT
//
// Starts that many threads, which sleep until the input ends. Prints once all of them have run.
#include <err.h>
#include <semaphore.h>
#include <stdio.h>
#include <unistd.h>

#include "work.h"

static sem_t started;

static void* sleeper(void* unused) {
    sem_post(&started);
    pause();
    return unused;
}

int main(int argc, char** argv) {
    if (argc != 2) {
        errx(2, "usage: sleepers COUNT");
    }
    const long count = parse_number(argv[1]);
    sem_init(&started, 0, 0);
    for (long i = 0; i < count; ++i) {
        start_thread(sleeper, NULL);
    }
    for (long i = 0; i < count; ++i) {
        sem_wait(&started);
    }
    printf("{\"pid\": %d}\n", getpid());
    while (wait_for_line()) {
    }
    return 0;
}
