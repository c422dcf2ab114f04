// Prints the nanoseconds that PAPI_read takes for the thread's own clock.
#include <papi.h>
#include <stdio.h>

int main(void) {
    enum { reads = 100000 };
    int set = PAPI_NULL;
    long long value = 0;
    int failed = PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT || PAPI_create_eventset(&set) ||
                 PAPI_add_named_event(set, "perf::TASK-CLOCK") || PAPI_start(set);
    const long long start_ns = PAPI_get_virt_nsec();
    for (int done = 0; done < reads && !failed; ++done) {
        failed = PAPI_read(set, &value);
    }
    printf("%.1f\n", (double)(PAPI_get_virt_nsec() - start_ns) / reads);
    return failed != 0 || value == 0;
}
