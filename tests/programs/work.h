// Known amounts of work, and what the programs need to keep in step with a test.
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <time.h>

// Ends the process with errno's message unless `ok`.
void require(bool ok, const char* what);

long parse_number(const char* text);
uint64_t clock_ns(clockid_t clock);
// Sorts them.
double median(double* values, long count);

// Runs until the calling thread has had this much more CPU time.
void spin(uint64_t ns);

// Takes exactly one page fault for each.
void touch_pages(long pages);

// A loop of exactly so many instructions, a multiple of ten.
void run_instructions(long count);

// The CPUs that the process could use when it first asked.
int usable_cpus(void);
// Confines the calling thread to one of them, and returns that CPU's number.
int pin_to_usable_cpu(int index);

pthread_t start_thread(void* (*body)(void*), void* argument);
void join_thread(pthread_t thread);

// Returns once a thread of this process is blocked and off its CPU.
void wait_until_asleep(pid_t tid);

// Flushes the output and waits for a line of input. False at the end of input.
bool wait_for_line(void);
