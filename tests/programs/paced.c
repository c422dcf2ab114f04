// Usage: paced FAULTS
//
// Never stops running, and takes that many page faults for each second of its own CPU time.
#include <err.h>
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "work.h"

// Pages that are only read take no memory, and need not be given back.
static const size_t size = (size_t)16 << 30;

// An emulator that counts instructions gets through these far sooner than through system calls.
static void pass_time(void) {
    for (int turn = 0; turn < 500; ++turn) {
        __asm__ volatile(".rept 400; nop; .endr");
    }
}

int main(int argc, char** argv) {
    if (argc != 2) {
        errx(2, "usage: paced FAULTS");
    }
    const uint64_t ns_per_fault = 1000000000 / parse_number(argv[1]);
    const size_t page_size = sysconf(_SC_PAGESIZE);
    char* memory = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    require(memory != MAP_FAILED, "mmap");
    require(madvise(memory, size, MADV_NOHUGEPAGE) == 0 || errno == EINVAL, "madvise");

    uint64_t due = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    for (size_t offset = 0; offset < size; offset += page_size, due += ns_per_fault) {
        while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < due) {
            pass_time();
        }
        (void)((volatile char*)memory)[offset];
    }
    errx(1, "ran out of pages");
}
