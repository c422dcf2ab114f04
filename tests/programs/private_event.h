// A perf descriptor on one thread: what cpc's counts and its cost are compared with.
#pragma once

#include <stdint.h>
#include <sys/types.h>

// Takes an event by cpc's name for it.
int open_private_event(const char* name, pid_t tid);
uint64_t read_private_event(int descriptor);
