// Usage: sampler MODE SAMPLES CLOCK...
//
// Binds the clocks with <libcpc.h>, and takes that many samples.
//   shaken   while another thread preempts and moves it, beside private events. It pauses before and after.
//   sealed   under a filter that kills it for any system call but read, write and exit, and counts its reads
//   timed    in turn with as many of the other ways to read a thread's time, and prints the cost of each
#include <fcntl.h>
#include <libcpc.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "private_event.h"
#include "work.h"

enum { MOST_CLOCKS = 2 };

static cpc_t* cpc;
static cpc_set_t* set;
static cpc_buf_t* buf;
static char** clocks;
static int clock_count;
static atomic_bool finished;

// The clocks, then the ticks and the time.
typedef struct {
    uint64_t values[MOST_CLOCKS + 2];
} Sample;

static void take(Sample* sample) {
    require(cpc_set_sample(cpc, set, buf) == 0, "cpc_set_sample");
    for (int i = 0; i < clock_count; ++i) {
        cpc_buf_get(cpc, buf, i, &sample->values[i]);
    }
    sample->values[clock_count] = cpc_buf_tick(cpc, buf);
    sample->values[clock_count + 1] = cpc_buf_hrtime(cpc, buf);
}

// Wakes on the sampler's CPU, which preempts it, and sends it to the next.
static void* shake(void* unused) {
    for (int turn = 0; !finished; ++turn) {
        pin_to_usable_cpu(turn);
        cpu_set_t here;
        require(sched_getaffinity(0, sizeof here, &here) == 0, "sched_getaffinity");
        require(sched_setaffinity(getpid(), sizeof here, &here) == 0, "sched_setaffinity");
        for (int nap = 0; nap < 4; ++nap) {
            usleep(100);
        }
    }
    return unused;
}

static void run_shaken(long samples) {
    const char* names[MOST_CLOCKS + 2] = {clocks[0], clocks[1]};
    names[clock_count] = "context-switches";
    names[clock_count + 1] = "migrations";
    int events[MOST_CLOCKS + 2];
    Sample private = {0}, first = {0}, now = {0};
    for (int i = 0; i < clock_count + 2; ++i) {
        events[i] = open_private_event(names[i], 0);
    }
    printf("{\"pid\": %d, \"tid\": %d}\n", getpid(), gettid());
    wait_for_line();
    const pthread_t shaker = start_thread(shake, NULL);
    for (int i = 0; i < clock_count + 2; ++i) {
        private.values[i] = read_private_event(events[i]);
    }
    take(&first);
    long backwards = 0;
    for (Sample last = first; samples-- > 0; last = now) {
        take(&now);
        for (int i = 0; i < clock_count + 2; ++i) {
            backwards += (int64_t)(now.values[i] - last.values[i]) < 0;
        }
    }
    printf("{\"source\": \"%s\", \"backwards\": %ld, \"private\": {", cpc_set_source(cpc, set), backwards);
    for (int i = 0; i < clock_count + 2; ++i) {
        printf("%s\"%s\": %" PRIu64, i > 0 ? ", " : "", names[i],
               read_private_event(events[i]) - private.values[i]);
    }
    printf("}, \"sampled\": {");
    for (int i = 0; i < clock_count; ++i) {
        printf("%s\"%s\": %" PRIu64, i > 0 ? ", " : "", names[i], now.values[i] - first.values[i]);
    }
    puts("}}");
    finished = true;
    join_thread(shaker);
    wait_for_line();
}

static long reads_so_far(int statistics) {
    char text[512] = "";
    require(pread(statistics, text, sizeof text - 1, 0) > 0, "reading the count of reads");
    char* number = strstr(text, "syscr: ") + strlen("syscr: ");
    return parse_number(strsep(&number, "\n"));
}

#define ALLOW(call) \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

// Returns in a slice whose start the hook has seen, since a sample in any other has to wait for the daemon.
static void settle(void) {
    struct rusage before;
    struct rusage after;
    do {
        Sample sample = {0};
        getrusage(RUSAGE_THREAD, &before);
        take(&sample);
        getrusage(RUSAGE_THREAD, &after);
    } while (after.ru_nvcsw != before.ru_nvcsw);
}

static void run_sealed(long samples) {
    const int statistics = open("/proc/thread-self/io", O_RDONLY | O_CLOEXEC);
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        ALLOW(SYS_read),
        ALLOW(SYS_pread64),
        ALLOW(SYS_write),
        ALLOW(SYS_exit_group),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    const struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
    // This also gives stdout its buffer.
    printf("{\"source\": \"%s\", ", cpc_set_source(cpc, set));
    settle();
    require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
                prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0,
            "installing the filter");
    const long before = reads_so_far(statistics) + 1;
    Sample sample = {0};
    while (samples-- > 0) {
        take(&sample);
    }
    printf("\"reads\": %ld, \"count\": %" PRIu64 "}\n", reads_so_far(statistics) - before, sample.values[0]);
    fflush(stdout);
    _exit(0);
}

static double ns_each(uint64_t start_ns, long calls) {
    return (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) / (double)calls;
}

// What a sample adds between two readings of the clock, when the last one was a while ago.
static double ns_after_a_gap(void) {
    enum { TURNS = 1000, GAP_NS = 50000, INTERRUPTED_NS = 2000 };
    double sums[2] = {0};
    for (int turn = 0; turn < 2 * TURNS;) {
        for (const uint64_t end = clock_ns(CLOCK_MONOTONIC) + GAP_NS; clock_ns(CLOCK_MONOTONIC) < end;) {
        }
        const uint64_t start = clock_ns(CLOCK_MONOTONIC);
        if (turn % 2 == 1) {
            cpc_set_sample(cpc, set, buf);
        }
        const uint64_t took = clock_ns(CLOCK_MONOTONIC) - start;
        if (took < INTERRUPTED_NS) {
            sums[turn++ % 2] += (double)took;
        }
    }
    return (sums[1] - sums[0]) / TURNS;
}

static void run_timed(long samples) {
    const int event = open_private_event("cpu-time", 0);
    uint64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    int failures = 0;
    for (long i = 0; i < samples; ++i) {
        failures |= cpc_set_sample(cpc, set, buf);
    }
    printf("{\"source\": \"%s\", \"sample\": %.2f, ", cpc_set_source(cpc, set), ns_each(start, samples));
    require(failures == 0, "cpc_set_sample");
    printf("\"after_a_gap\": %.2f, ", ns_after_a_gap());
    start = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    for (long i = 0; i < samples; ++i) {
        read_private_event(event);
    }
    printf("\"read\": %.2f, ", ns_each(start, samples));
    const clockid_t peers[] = {CLOCK_THREAD_CPUTIME_ID, CLOCK_MONOTONIC};
    for (int peer = 0; peer < 2; ++peer) {
        start = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        for (long i = 0; i < samples; ++i) {
            clock_ns(peers[peer]);
        }
        printf(peer == 0 ? "\"thread_clock\": %.2f, " : "\"monotonic\": %.2f}\n", ns_each(start, samples));
    }
}

int main(int argc, char** argv) {
    clocks = argv + 3;
    clock_count = argc - 3;
    require(clock_count >= 1 && clock_count <= MOST_CLOCKS, "the clocks");
    usable_cpus();
    cpc = cpc_open(CPC_VER_CURRENT);
    set = cpc_set_create(cpc);
    for (int i = 0; i < clock_count; ++i) {
        require(cpc_set_add_request(cpc, set, clocks[i], 0, CPC_COUNT_USER | CPC_COUNT_SYSTEM, 0, NULL) == i,
                clocks[i]);
    }
    buf = cpc_buf_create(cpc, set);
    require(cpc_bind_curlwp(cpc, set, 0) == 0, "cpc_bind_curlwp");
    const long samples = parse_number(argv[2]);
    if (strcmp(argv[1], "shaken") == 0) {
        run_shaken(samples);
    } else if (strcmp(argv[1], "sealed") == 0) {
        run_sealed(samples);
    } else {
        run_timed(samples);
    }
    return cpc_close(cpc);
}
