// filtered CALL ACTION COMMAND...
// Runs COMMAND under a seccomp filter for one system call. ACTION is an errno value, or "kill".
#include <err.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static unsigned call_number(const char* name) {
    if (strcmp(name, "perf_event_open") == 0) {
        return SYS_perf_event_open;
    }
    if (strcmp(name, "bpf") == 0) {
        return SYS_bpf;
    }
    if (strcmp(name, "acct") == 0) {
        return SYS_acct;
    }
    errx(2, "the call must be perf_event_open, bpf or acct");
}

int main(int argc, char** argv) {
    if (argc < 4) {
        errx(2, "usage: filtered CALL ERRNO|kill COMMAND...");
    }
    const unsigned action = strcmp(argv[2], "kill") == 0
                                ? SECCOMP_RET_KILL_PROCESS
                                : SECCOMP_RET_ERRNO | (unsigned)strtoul(argv[2], NULL, 10);
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call_number(argv[1]), 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog program = {sizeof filter / sizeof filter[0], filter};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0) {
        err(1, "cannot install the filter");
    }
    execvp(argv[3], argv + 3);
    err(1, "cannot run %s", argv[3]);
}
