// Usage: paths HOW ROUNDS [pause]
// Spends three quarters of its work under heavy_00 and a quarter under light_00, each 30 frames above the
// loop. It is built without frame pointers. HOW is what lies between those and main:
//   plain    nothing
//   libc     qsort
//   signal   a signal handler
//   aligned  frames that realign the stack and that call alloca
//   deep     40 KiB of stack
//   thread   they run in a second thread instead
//   faults   nothing, and the work is 300 and 100 page faults
// With `pause` it prints its pid and waits for a line first.
#include <alloca.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "work.h"

// Keeps a frame from being inlined, merged with its twin, or left by a jump.
#if __has_attribute(noipa)
#define APART __attribute__((noipa))
#else
#define APART __attribute__((noinline))
#endif
#define STAY __asm__ volatile("" ::: "memory")

static long rounds;
static bool faults;

APART static void work(long quarters) {
    faults ? touch_pages(100 * quarters) : run_instructions(100000 * quarters);
    STAY;
}

#define FRAME(name, callee)                 \
    APART static void name(long quarters) { \
        volatile char room[40];             \
        room[0] = 0;                        \
        callee(quarters + room[0]);         \
        STAY;                               \
    }
// clang-format off
#define TEN_FRAMES(path, tens, callee)                                                                    \
    FRAME(path##tens##9, callee) FRAME(path##tens##8, path##tens##9) FRAME(path##tens##7, path##tens##8)  \
    FRAME(path##tens##6, path##tens##7) FRAME(path##tens##5, path##tens##6)                               \
    FRAME(path##tens##4, path##tens##5) FRAME(path##tens##3, path##tens##4)                               \
    FRAME(path##tens##2, path##tens##3) FRAME(path##tens##1, path##tens##2) FRAME(path##tens##0, path##tens##1)
#define PATH(path) TEN_FRAMES(path, 2, work) TEN_FRAMES(path, 1, path##20) TEN_FRAMES(path, 0, path##10)
PATH(heavy_)
PATH(light_)
// clang-format on

APART static void both(void) {
    // Going down a path costs the same for both. Done for each round, that would move the split by a point.
    const long at_once = faults ? 1 : 20;
    for (long round = 0; round < rounds; round += at_once) {
        heavy_00(3 * at_once);
        light_00(at_once);
    }
}

static int compare(const void* first, const void* second) {
    both();
    return first < second;
}

static void on_signal(int number) {
    (void)number;
    both();
    STAY;
}

APART static void realign(size_t bytes) {
    _Alignas(256) volatile char aligned[256];
    volatile char* room = alloca(bytes);
    aligned[0] = room[0] = 1;
    both();
    room[0] = aligned[0];
}

APART static void deepen(void) {
    volatile char room[40 << 10];
    for (size_t at = 0; at < sizeof(room); ++at) {
        room[at] = 1;
    }
    both();
    STAY;
}

static void* in_thread(void* result) {
    both();
    return result;
}

int main(int argc, char** argv) {
    require(argc >= 3, "usage");
    const char* how = argv[1];
    rounds = parse_number(argv[2]);
    faults = strcmp(how, "faults") == 0;
    if (argc > 3) {
        printf("{\"pid\": %d}\n", getpid());
        wait_for_line();
    }
    if (strcmp(how, "libc") == 0) {
        int pair[] = {1, 2};
        qsort(pair, 2, sizeof(pair[0]), compare);
    } else if (strcmp(how, "signal") == 0) {
        signal(SIGUSR1, on_signal);
        raise(SIGUSR1);
    } else if (strcmp(how, "aligned") == 0) {
        realign(argc * 100);
    } else if (strcmp(how, "deep") == 0) {
        deepen();
    } else if (strcmp(how, "thread") == 0) {
        join_thread(start_thread(in_thread, NULL));
    } else {
        both();
    }
    STAY;
    return 0;
}
