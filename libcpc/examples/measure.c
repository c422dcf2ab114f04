/* Prints the CPU time and the page faults that it takes to fill 16 MiB of new memory. */
#include <libcpc.h>
#include <stdio.h>
#include <stdlib.h>

static void fill(size_t bytes) {
    volatile char* memory = malloc(bytes);
    for (size_t i = 0; memory != NULL && i < bytes; ++i) {
        memory[i] = 1;
    }
    free((void*)memory);
}

int main(void) {
    const uint_t modes = CPC_COUNT_USER | CPC_COUNT_SYSTEM;
    /* The library says on stderr why a call fails. */
    cpc_t* cpc = cpc_open(CPC_VER_CURRENT);
    cpc_set_t* set = cpc_set_create(cpc);
    const int time = cpc_set_add_request(cpc, set, "cpu-time", 0, modes, 0, NULL);
    const int faults = cpc_set_add_request(cpc, set, "page-faults", 0, modes, 0, NULL);
    cpc_buf_t* before = cpc_buf_create(cpc, set);
    cpc_buf_t* after = cpc_buf_create(cpc, set);
    if (time < 0 || faults < 0 || cpc_bind_curlwp(cpc, set, 0) != 0 ||
        cpc_set_sample(cpc, set, before) != 0) {
        return 1;
    }
    fill(16 << 20);
    if (cpc_set_sample(cpc, set, after) != 0) {
        return 1;
    }

    uint64_t count;
    cpc_buf_sub(cpc, after, after, before);
    cpc_buf_get(cpc, after, time, &count);
    printf("cpu-time: %" PRIu64 "\n", count);
    cpc_buf_get(cpc, after, faults, &count);
    printf("page-faults: %" PRIu64 "\n", count);
    printf("source: %s\n", cpc_set_source(cpc, set));
    return cpc_close(cpc);
}
