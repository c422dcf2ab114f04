// Prints the ids of the BPF maps and links that the kernel has, whoever holds them.
#include <errno.h>
#include <linux/bpf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static void list(const char* kind, enum bpf_cmd next_id) {
    union bpf_attr query;
    memset(&query, 0, sizeof(query));
    while (syscall(SYS_bpf, next_id, &query, sizeof(query)) == 0) {
        query.start_id = query.next_id;
        printf("%s-%u\n", kind, query.start_id);
    }
    if (errno != ENOENT) {
        perror(kind);
        exit(1);
    }
}

int main(void) {
    list("map", BPF_MAP_GET_NEXT_ID);
    list("link", BPF_LINK_GET_NEXT_ID);
    return 0;
}
