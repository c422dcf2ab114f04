// Usage: loops STEP...
//
// Runs each step in a thread of its own, one after the other, and prints that thread's ids.
//   N            a loop of exactly N instructions
//   syscalls=N   N system calls, with five instructions of user code for each
//   pause        waits for a line of input
//   forever      never stops running
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "work.h"

static void run_syscalls(long count) {
#ifdef __aarch64__
    __asm__ volatile("1: mov x8, %1; svc #0; nop; subs %0, %0, #1; b.ne 1b"
                     : "+r"(count)
                     : "i"(SYS_getppid)
                     : "x0", "x8", "cc");
#else
    __asm__ volatile("1: mov %1, %%eax; syscall; nop; dec %0; jnz 1b"
                     : "+r"(count)
                     : "i"(SYS_getppid)
                     : "rax", "rcx", "r11", "cc");
#endif
}

static void report(void) {
    printf("{\"pid\": %d, \"tid\": %d}\n", getpid(), gettid());
    fflush(stdout);
}

static void* run_step(void* step) {
    static const char syscalls[] = "syscalls=";
    report();
    if (strcmp(step, "pause") == 0) {
        wait_for_line();
    } else if (strcmp(step, "forever") == 0) {
        for (;;) {
            run_instructions(1000000);
        }
    } else if (strncmp(step, syscalls, strlen(syscalls)) == 0) {
        run_syscalls(parse_number((char*)step + strlen(syscalls)));
    } else {
        run_instructions(parse_number(step));
    }
    return NULL;
}

int main(int argc, char** argv) {
    for (int i = 1; i < argc; ++i) {
        join_thread(start_thread(run_step, argv[i]));
    }
    return 0;
}
