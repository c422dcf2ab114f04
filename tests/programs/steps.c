// Usage: steps STEP[=VALUE]...
//
// Lives the life that a test describes. The steps are in the table at the end. A report is a line
// with the reporting thread's ids and the page faults that the kernel's own accounts give it.
#include <err.h>
#include <linux/sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "work.h"

static char* program;
static char** remaining;
static pthread_t sleeper;
static pid_t sleeper_tid;
static sem_t sleeper_started;

static void* run_remaining(void* unused);

static void report(const char* unused) {
    (void)unused;
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    printf("{\"pid\": %d, \"tid\": %d, \"faults\": %ld}\n", getpid(), gettid(),
           usage.ru_minflt + usage.ru_majflt);
    fflush(stdout);
}

static void report_and_wait(const char* unused) {
    report(unused);
    wait_for_line();
}

static void touch(const char* pages) {
    touch_pages(parse_number(pages));
}

static void* touch_and_report(void* pages) {
    touch(pages);
    report(NULL);
    return NULL;
}

static void end_slice(const char* unused) {
    (void)unused;
    struct rusage before;
    struct rusage after;
    getrusage(RUSAGE_THREAD, &before);
    do {
        usleep(1000);
        getrusage(RUSAGE_THREAD, &after);
    } while (after.ru_nvcsw == before.ru_nvcsw);
}

static void set_name(const char* name) {
    require(prctl(PR_SET_NAME, name) == 0, "prctl");
}

static void set_user(const char* uid) {
    require(setuid((uid_t)parse_number(uid)) == 0, "setuid");
}

static void enter_cgroup(const char* procs_file) {
    FILE* file = fopen(procs_file, "we");
    require(file != NULL && fputs("0", file) >= 0 && fclose(file) == 0, procs_file);
}

static void short_thread(const char* pages) {
    join_thread(start_thread(touch_and_report, (void*)pages));
}

static void continue_in_thread(const char* unused) {
    (void)unused;
    join_thread(start_thread(run_remaining, NULL));
}

static void hand_over(const char* unused) {
    (void)unused;
    start_thread(run_remaining, NULL);
    pthread_exit(NULL);
}

static void exec_self(const char* unused) {
    (void)unused;
    *--remaining = program;
    execv(program, remaining);
    err(1, "execv");
}

static void* sleep_forever(void* unused) {
    sleeper_tid = gettid();
    report(NULL);
    sem_post(&sleeper_started);
    pause();
    return unused;
}

static void start_sleeper(const char* unused) {
    (void)unused;
    sem_init(&sleeper_started, 0, 0);
    sleeper = start_thread(sleep_forever, NULL);
    sem_wait(&sleeper_started);
    wait_until_asleep(sleeper_tid);
}

static void rename_sleeper(const char* name) {
    require(pthread_setname_np(sleeper, name) == 0, "pthread_setname_np");
}

static void orphan(const char* pages) {
    int alive[2];
    require(pipe(alive) == 0, "pipe");
    const pid_t parent = fork();
    require(parent >= 0, "fork");
    if (parent == 0) {
        const pid_t self = getpid();
        if (fork() == 0) {
            while (getppid() == self) {
                usleep(1000);
            }
            touch_and_report((void*)pages);
        }
        _exit(0);
    }
    close(alive[1]);
    char byte = 0;
    require(waitpid(parent, NULL, 0) == parent && read(alive[0], &byte, 1) == 0, "waiting for the orphan");
    close(alive[0]);
}

static void child_with_same_pid(const char* pages) {
    static pid_t pid;
    struct clone_args args = {.exit_signal = SIGCHLD};
    if (pid != 0) {
        args.set_tid = (uintptr_t)&pid;
        args.set_tid_size = 1;
    }
    pid = (pid_t)syscall(SYS_clone3, &args, sizeof args);
    require(pid >= 0, "clone3");
    if (pid == 0) {
        touch_and_report((void*)pages);
        _exit(0);
    }
    require(waitpid(pid, NULL, 0) == pid, "waitpid");
}

static const struct {
    const char* name;
    void (*run)(const char* value);
} steps[] = {
    {"report", report},
    {"pause", report_and_wait},  // for a line of input
    {"touch", touch},            // =PAGES
    {"nap", end_slice},
    {"name", set_name},        // =NAME
    {"uid", set_user},         // =UID
    {"cgroup", enter_cgroup},  // =PATH of cgroup.procs
    {"thread", short_thread},  // =PAGES that it touches before it reports and exits
    {"in-thread", continue_in_thread},
    {"hand-over", hand_over},  // as in-thread, but this thread exits
    {"exec", exec_self},
    {"sleeper", start_sleeper},          // which reports first
    {"rename-sleeper", rename_sleeper},  // =NAME
    {"orphan", orphan},                  // =PAGES that it touches once its parent has gone
    {"child", child_with_same_pid},      // =PAGES; each child gets the pid of the one before
};

static void run_step(const char* step) {
    const size_t length = strcspn(step, "=");
    for (size_t i = 0; i < sizeof steps / sizeof *steps; ++i) {
        if (strlen(steps[i].name) == length && strncmp(step, steps[i].name, length) == 0) {
            steps[i].run(step + length + (step[length] == '='));
            return;
        }
    }
    errx(2, "unknown step: %s", step);
}

static void* run_remaining(void* unused) {
    (void)unused;
    while (*remaining != NULL) {
        run_step(*remaining++);
    }
    exit(0);
}

int main(int argc, char** argv) {
    (void)argc;
    program = argv[0];
    remaining = argv + 1;
    run_remaining(NULL);
}
