/* Following another process with <libpctx.h>, as cputrack does. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

enum { MOST_THREADS = 64 };

/* A letter for each call of a handler: Init, Create, Fini, Lwp exit, Exec, eXit and Tick. */
static char story[512];
static char command[64];
static int exit_status = -1;
static pid_t followed;
static int gate[2];
static struct {
    id_t tid;
    cpc_set_t* set;
    uint64_t faults;
} threads[MOST_THREADS];
static int thread_count;

static int note(char letter) {
    CHECK(strlen(story) + 1 < sizeof story);
    story[strlen(story)] = letter;
    return 0;
}

static int on_init(pctx_t* pctx, pid_t pid, id_t tid, void* arg) {
    CHECK(arg == story && thread_count < MOST_THREADS);
    followed = pid;
    threads[thread_count].tid = tid;
    threads[thread_count].set = fault_set(0);
    CHECK(cpc_bind_pctx(cpc, pctx, tid, threads[thread_count++].set, 0) == 0);
    CHECK(gate[1] == 0 || write(gate[1], "", 1) == 1);
    return note('I');
}

#define UNUSED_ARGUMENTS (void)pctx, (void)pid, (void)tid, (void)arg

static int on_fini(pctx_t* pctx, pid_t pid, id_t tid, void* arg) {
    UNUSED_ARGUMENTS;
    int index = thread_count - 1;
    while (threads[index].tid != tid) {
        CHECK(--index >= 0);
    }
    threads[index].faults = count_of(threads[index].set, 0);
    return note('F');
}

static int on_create(pctx_t* pctx, pid_t pid, id_t tid, void* arg) {
    return UNUSED_ARGUMENTS, note('C');
}

static int on_lwp_exit(pctx_t* pctx, pid_t pid, id_t tid, void* arg) {
    return UNUSED_ARGUMENTS, note('L');
}

static int on_exec(pctx_t* pctx, pid_t pid, id_t tid, char* words, void* arg) {
    snprintf(command, sizeof command, "%s", words);
    return UNUSED_ARGUMENTS, note('E');
}

static void on_end(pctx_t* pctx, pid_t pid, id_t tid, int status, void* arg) {
    exit_status = status;
    UNUSED_ARGUMENTS, note('X');
}

/* The state's letter in /proc: 't' is stopped by a tracer, and 'T' by job control. */
static char state_of(pid_t pid) {
    char path[64], state = 0;
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    FILE* file = fopen(path, "r");
    CHECK(file != NULL && fscanf(file, "%*d %*s %c", &state) == 1 && fclose(file) == 0);
    return state;
}

static int on_tick(pctx_t* pctx, pid_t pid, id_t tid, void* arg) {
    CHECK(state_of((pid_t)tid) == 't');
    return UNUSED_ARGUMENTS, note('T');
}

static pctx_t* with_handlers(pctx_t* pctx) {
    CHECK(pctx_set_events(pctx, PCTX_INIT_LWP_EVENT, on_init, PCTX_FINI_LWP_EVENT, on_fini,
                          PCTX_SYSC_LWP_CREATE_EVENT, on_create, PCTX_SYSC_LWP_EXIT_EVENT, on_lwp_exit,
                          PCTX_SYSC_EXEC_EVENT, on_exec, PCTX_SYSC_EXIT_EVENT, on_end, PCTX_NULL_EVENT) == 0);
    return pctx;
}

static pctx_t* create_shell(char* script) {
    char* words[] = {"sh", "-c", script, NULL};
    return with_handlers(pctx_create("sh", words, story, 0, NULL));
}

/* A child that calls `body` once the first init_lwp has run, and exits with its result. */
static pctx_t* capture_child(int (*body)(void)) {
    CHECK(pipe(gate) == 0);
    followed = fork();
    if (followed == 0) {
        char byte;
        alarm(30);
        _exit(read(gate[0], &byte, 1) == 1 ? body() : 99);
    }
    return with_handlers(pctx_capture(followed, story, 0, NULL));
}

static void* touch(void* pages) {
    touch_pages((long)pages);
    return NULL;
}

static int start_threads_in_turn(void) {
    for (long pages = 1000; pages <= 3000; pages += 1000) {
        join_thread(start_thread(touch, (void*)pages));
    }
    return 7;
}

TEST(each_thread_is_counted_from_its_first_instruction_to_its_last) {
    pctx_t* pctx = capture_child(start_threads_in_turn);
    CHECK(pctx_run(pctx, 0, 0, NULL) == 0 && strcmp(story, "IICFLICFLICFLFX") == 0 && exit_status == 7);
    for (int i = 1; i <= 3; ++i) {
        CHECK_FAULTS(threads[i].faults, 1000 * i);
    }
    CHECK(pctx_run(pctx, 0, 0, NULL) == -1 && errno == ESRCH);
    pctx_release(pctx);
    int status = 0;
    CHECK(waitpid(followed, &status, 0) == followed && WEXITSTATUS(status) == 7);
}

static int start_threads_at_once(void) {
    pthread_t started[40];
    for (int i = 0; i < 40; ++i) {
        started[i] = start_thread(touch, (void*)500L);
    }
    for (int i = 0; i < 40; ++i) {
        join_thread(started[i]);
    }
    return 0;
}

TEST(ticks_lose_no_thread_of_a_crowd) {
    pctx_t* pctx = capture_child(start_threads_at_once);
    CHECK(pctx_run(pctx, 1, 0, NULL) == 0 && thread_count == 41 && exit_status == 0);
    for (int i = 1; i <= 40; ++i) {
        CHECK_FAULTS(threads[i].faults, 500);
    }
    pctx_release(pctx);
}

static void* exec_shell(void* unused) {
    execlp("sh", "sh", "-c", "exit 5", (char*)NULL);
    return unused;
}

static int exec_from_a_thread(void) {
    join_thread(start_thread(exec_shell, NULL));
    return 0;
}

TEST(an_exec_from_a_thread_ends_every_thread_and_begins_one) {
    /* The daemon cannot be asked for a thread whose id the exec has changed. */
    setenv("CPC_SOURCE", "perf", 1);
    pctx_t* pctx = capture_child(exec_from_a_thread);
    CHECK(pctx_run(pctx, 0, 0, NULL) == 0 && strcmp(story, "IICFFEIFX") == 0 && exit_status == 5);
    CHECK(strcmp(command, "sh -c exit 5") == 0 && threads[2].tid == (id_t)followed);
    pctx_release(pctx);
}

TEST(a_created_process_waits_for_the_run_and_other_children_are_left_alone) {
    const pid_t other = fork();
    if (other == 0) {
        _exit(0);
    }
    pctx_t* pctx = create_shell("exec sh -c 'exit 3'");
    usleep(50000);
    CHECK(pctx_run(pctx, 0, 0, NULL) == 0 && strcmp(story, "IFEIFX") == 0 && exit_status == 3);
    pctx_release(pctx);
    reap(other);
    CHECK(wait(NULL) == -1 && errno == ECHILD);
}

TEST(a_followed_process_gets_its_signals) {
    pctx_t* pctx = create_shell("trap 'kill -TERM $$' USR1; kill -USR1 $$; exit 1");
    CHECK(pctx_run(pctx, 0, 0, NULL) == -1 && errno == ESRCH);
    CHECK(strcmp(story, "IFX") == 0 && exit_status == 128 + SIGTERM);
    pctx_release(pctx);
}

TEST(a_stopped_job_stays_stopped_until_it_is_continued) {
    pctx_t* pctx = create_shell("kill -STOP $$; exit 4");
    CHECK(pctx_run(pctx, 20, 10, on_tick) == 0 && strcmp(story, "ITTTTTTTTTT") == 0);
    while (exit_status < 0) {
        CHECK(kill(followed, SIGCONT) == 0 && pctx_run(pctx, 100, 1, NULL) == 0);
    }
    CHECK(exit_status == 4);
    pctx_release(pctx);
}

static int sleep_and_succeed(void) {
    return usleep(400000);
}

TEST(a_release_kills_a_created_process_and_frees_a_captured_one) {
    pctx_t* pctx = create_shell("while :; do :; done");
    const uint64_t start = clock_ns(CLOCK_MONOTONIC);
    CHECK(pctx_run(pctx, 30, 3, on_tick) == 0 && strcmp(story, "ITTT") == 0);
    CHECK(clock_ns(CLOCK_MONOTONIC) - start >= 90000000 && state_of(followed) == 't');
    pctx_release(pctx);
    CHECK(kill(followed, 0) == -1 && errno == ESRCH);

    pctx = capture_child(sleep_and_succeed);
    CHECK(state_of(followed) != 't' && pctx_run(pctx, 10, 1, on_tick) == 0);
    pctx_release(pctx);
    reap(followed);
}

static pctx_t* to_terminate;

static void terminate(int signal) {
    signal == SIGUSR1 ? cpc_terminate(cpc) : pctx_terminate(to_terminate);
}

static int refuse(pctx_t* pctx, pid_t pid, id_t tid, void* arg) {
    CHECK(pctx_run(pctx, 0, 0, NULL) == -1 && errno == EINVAL);
    return UNUSED_ARGUMENTS, -1;
}

TEST(a_signal_handler_or_a_tick_can_end_the_run) {
    signal(SIGUSR1, terminate);
    signal(SIGUSR2, terminate);
    char* scripts[] = {"kill -USR1 $PPID; while :; do :; done", "kill -USR2 $PPID; while :; do :; done"};
    for (int i = 0; i < 2; ++i) {
        to_terminate = create_shell(scripts[i]);
        CHECK(pctx_run(to_terminate, 0, 0, NULL) == 0 && exit_status == -1);
        CHECK(pctx_run(to_terminate, 1, 0, refuse) == -1 && errno == ECANCELED);
        pctx_release(to_terminate);
    }
}

static int results[2];

static void on_fork(pctx_t* pctx, pid_t parent, pid_t child, id_t tid, void* arg) {
    CHECK(parent == followed && tid == (id_t)parent && arg == story);
    /* Time in which a child that was not held would take its faults unseen. */
    usleep(100000);
    CHECK(pctx_run(with_handlers(pctx), 0, 0, NULL) == 0 && followed == child && exit_status == 6);
    CHECK(write(results[1], &threads[1].faults, sizeof(uint64_t)) > 0);
}

static int fork_and_wait(void) {
    sigset_t blocked;
    const pid_t child = fork();
    if (child == 0) {
        touch_pages(1000);
        sigprocmask(SIG_BLOCK, NULL, &blocked);
        _exit(sigismember(&blocked, SIGTERM) ? 1 : 6);
    }
    int status = 0;
    return waitpid(child, &status, WUNTRACED | WCONTINUED) == child && WIFEXITED(status) ? WEXITSTATUS(status)
                                                                                         : 1;
}

TEST(a_copy_of_the_caller_follows_a_forked_child_whose_parent_notices_nothing) {
    FILE* yama = fopen("/proc/sys/kernel/yama/ptrace_scope", "r");
    const bool may_attach = yama == NULL || fgetc(yama) == '0' || geteuid() == 0;
    CHECK((yama == NULL || fclose(yama) == 0) && pipe(results) == 0);
    pctx_t* pctx = capture_child(fork_and_wait);
    CHECK(pctx_set_events(pctx, PCTX_SYSC_FORK_EVENT, on_fork, PCTX_NULL_EVENT) == 0);
    CHECK(pctx_run(pctx, 0, 0, NULL) == 0 && strcmp(story, "IFX") == 0 && exit_status == 6);
    pctx_release(pctx);
    uint64_t faults = 1000;
    CHECK(close(results[1]) == 0 && (read(results[0], &faults, sizeof faults) > 0) == may_attach);
    CHECK_FAULTS(faults, 1000);
}

TEST(wrong_uses_of_libpctx_fail) {
    char* words[] = {"/no-such-program", NULL};
    const int descriptors = open_descriptors();
    CHECK(pctx_create(words[0], words, NULL, 0, NULL) == NULL && errno == ENOENT);
    CHECK(pctx_create("/dev/null", words, NULL, 0, NULL) == NULL && errno == EACCES);
    CHECK(pctx_create(NULL, words, NULL, 0, NULL) == NULL && errno == EINVAL);
    CHECK(wait(NULL) == -1 && open_descriptors() == descriptors);
    pctx_t* self = pctx_capture(getpid(), NULL, 0, NULL);
    CHECK(pctx_set_events(self, 99, NULL, PCTX_NULL_EVENT) == -1 && errno == EINVAL);
    CHECK(pctx_run(self, 0, 0, NULL) == -1 && errno == EPERM);
    pctx_release(self);
}
