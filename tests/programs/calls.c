// Usage: calls STEP...
// Makes known system calls. It is built without frame pointers.
//   swaps=N     N turns of a coroutine, which take two calls of rt_sigprocmask each (four on arm64),
//               and two to set it up
//   twins=N     3N calls of getppid under `often` and N under `seldom`, at the same depth of stack
//   sleep=NS    20 sleeps of that length; prints what the clock made of each
//   errors=N    N calls of chdir that fail, and one that does not
//   threads=N   two threads with N calls of getppid each; prints their ids and waits for a line first
//   timed=N     N calls of getppid; prints the time of one
//   fork        the steps after it are a child's
//   pause       prints its pid and waits for a line
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "work.h"

#define APART __attribute__((noinline))

static ucontext_t scheduler, coroutine;
static volatile long turns;

APART static void yield(void) {
    swapcontext(&coroutine, &scheduler);
    turns += 1;
}

APART static void produce(void) {
    for (;;) {
        yield();
    }
}

APART static void resume(void) {
    swapcontext(&scheduler, &coroutine);
    turns += 2;
}

APART static void swap(long count) {
    static char stack[64 << 10];
    sigset_t mask;
    sigprocmask(SIG_BLOCK, NULL, &mask);
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof(stack)};
    makecontext(&coroutine, produce, 0);
    for (long turn = 0; turn < count; ++turn) {
        resume();
    }
}

APART static void ask(void) {
    turns += syscall(SYS_getppid);
}

APART static void often(void) {
    ask();
    turns += 3;
}

APART static void seldom(void) {
    ask();
    turns += 1;
}

static void sleep_often(long ns) {
    printf("{\"slept_ns\": [");
    for (int nap = 0; nap < 20; ++nap) {
        const uint64_t start = clock_ns(CLOCK_MONOTONIC);
        nanosleep(&(struct timespec){0, ns}, NULL);
        printf("%s%lu", nap == 0 ? "" : ", ", clock_ns(CLOCK_MONOTONIC) - start);
    }
    puts("]}");
}

static pthread_barrier_t barrier;
static _Atomic pid_t second_tid;

static void* ask_in_thread(void* count) {
    second_tid = gettid();
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    for (long call = 0; call < *(long*)count; ++call) {
        ask();
    }
    return NULL;
}

static void ask_in_two_threads(long count) {
    pthread_barrier_init(&barrier, NULL, 2);
    const pthread_t second = start_thread(ask_in_thread, &count);
    pthread_barrier_wait(&barrier);
    printf("{\"pid\": %d, \"tid\": %d}\n", getpid(), second_tid);
    wait_for_line();
    pthread_barrier_wait(&barrier);
    for (long call = 0; call < count; ++call) {
        ask();
    }
    join_thread(second);
}

static bool is(const char* step, const char* name) {
    return strncmp(step, name, strlen(name)) == 0;
}

int main(int argc, char** argv) {
    for (int index = 1; index < argc; ++index) {
        const char* step = argv[index];
        const long count = strchr(step, '=') != NULL ? parse_number(strchr(step, '=') + 1) : 0;
        if (is(step, "swaps")) {
            swap(count);
        } else if (is(step, "twins")) {
            for (long call = 0; call < 4 * count; ++call) {
                call % 4 == 0 ? seldom() : often();
            }
        } else if (is(step, "sleep")) {
            sleep_often(count);
        } else if (is(step, "errors")) {
            for (long call = 0; call <= count; ++call) {
                require((chdir(call < count ? "" : "/") == 0) == (call == count), "chdir");
            }
        } else if (is(step, "threads")) {
            ask_in_two_threads(count);
        } else if (is(step, "timed")) {
            const uint64_t start = clock_ns(CLOCK_MONOTONIC);
            for (long call = 0; call < count; ++call) {
                ask();
            }
            printf("{\"ns\": %f}\n", (double)(clock_ns(CLOCK_MONOTONIC) - start) / (double)count);
        } else if (is(step, "fork")) {
            if (fork() != 0) {
                return wait(NULL) < 0;
            }
        } else {
            require(is(step, "pause"), step);
            printf("{\"pid\": %d}\n", getpid());
            wait_for_line();
        }
    }
}
