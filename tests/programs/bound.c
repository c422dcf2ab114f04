// Usage: bound REQUEST[,REQUEST...] STEP...
//
// Makes a set with <libcpc.h>, prints its pid, and takes the steps. A step that fails prints why.
// A request is EVENT, then any of /u (user mode only), @N (a signal every N events) and +ATTRIBUTE=N.
//   bind, inherit, cpu=N, capture=PID, unbind, disable, enable, restart, pause
//   touch=N, run=N, spin=NS   so many page faults, instructions or nanoseconds
//   period=N                  a new preset for the first request
//   mark                      a sample that the next one is taken from
//   sample[=NAME]             prints the counts, and the overflows that this thread has had
//   hold                      the signal handler no longer restarts the set
//   thread STEP... end        goes on beside the steps after it, up to `join`
//   fork STEP... end          is waited for
//   machine                   prints what it can count
//   say                       prints an empty line of JSON
#include <err.h>
#include <libcpc.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "work.h"

static cpc_t* cpc;
static cpc_set_t* set;
static int requests;

static __thread cpc_buf_t *marked, *sampled, *at_overflow;
static __thread volatile bool holds;
static __thread volatile long overflows;
// How far past the overflow the first request had counted, at most.
static __thread volatile uint64_t overshoot;

static void on_error(const char* function, int subcode, const char* format, va_list arguments) {
    const char* code = strerrorname_np(errno);
    char message[1024];
    vsnprintf(message, sizeof message, format, arguments);
    for (char* letter = message; *letter != '\0'; ++letter) {
        *letter = strchr("\"\\\n", *letter) != NULL ? '\'' : *letter;
    }
    printf("{\"failed\": \"%s\", \"errno\": \"%s\", \"subcode\": %d, \"message\": \"%s\"}\n", function, code,
           subcode, message);
}

static void on_overflow(int number, siginfo_t* info, void* context) {
    (void)number, (void)context;
    uint64_t count = 0;
    require(info->si_code == EMT_CPCOVF, "the signal's code");
    require(cpc_set_sample(cpc, set, at_overflow) == 0, "sampling in the handler");
    cpc_buf_get(cpc, at_overflow, 0, &count);
    overshoot = count > overshoot ? count : overshoot;
    ++overflows;
    require(holds || cpc_set_restart(cpc, set) == 0, "restarting in the handler");
}

static char* cut(char* text, char separator) {
    char* place = strchr(text, separator);
    return place == NULL ? NULL : (*place = '\0', place + 1);
}

static void add_request(char* text) {
    cpc_attr_t attribute = {cut(text, '+'), 0};
    attribute.ca_val = attribute.ca_name != NULL ? parse_number(cut(attribute.ca_name, '=')) : 0;
    const char* period = cut(text, '@');
    const uint_t modes = cut(text, '/') != NULL ? CPC_COUNT_USER : CPC_COUNT_USER | CPC_COUNT_SYSTEM;
    ++requests;
    const uint64_t preset = period != NULL ? UINT64_MAX - (parse_number(period) - 1) : 0;
    if (cpc_set_add_request(cpc, set, text, preset, modes | (period ? CPC_OVF_NOTIFY_EMT : 0),
                            attribute.ca_name != NULL, &attribute) < 0) {
        exit(0);
    }
}

static void print_sample(const char* name) {
    if (cpc_set_sample(cpc, set, sampled) != 0) {
        return;
    }
    cpc_buf_sub(cpc, sampled, sampled, marked);
    cpc_buf_zero(cpc, marked);
    flockfile(stdout);
    printf("{\"name\": \"%s\", \"source\": \"%s\", \"ticks\": %" PRIu64 ", \"overflows\": %ld, ", name,
           cpc_set_source(cpc, set), cpc_buf_tick(cpc, sampled), overflows);
    printf("\"overshoot\": %" PRIu64 ", \"counts\": [", overshoot);
    for (int i = 0; i < requests; ++i) {
        uint64_t count = 0;
        cpc_buf_get(cpc, sampled, i, &count);
        printf("%s%" PRId64, i > 0 ? ", " : "", (int64_t)count);
    }
    puts("]}");
    funlockfile(stdout);
}

static void print_name(void* unused, const char* name) {
    (void)unused;
    printf("%s ", name);
}

static void print_machine(void) {
    printf("{\"npic\": %u, \"caps\": %u, \"events\": \"", cpc_npic(cpc), cpc_caps(cpc));
    cpc_walk_events_all(cpc, NULL, print_name);
    printf("\", \"generic\": \"");
    cpc_walk_generic_events_all(cpc, NULL, print_name);
    printf("\", \"attributes\": \"");
    cpc_walk_attrs(cpc, NULL, print_name);
    puts("\"}");
}

static bool is(const char* step, const char* name) {
    const size_t length = strcspn(step, "=");
    return length == strlen(name) && strncmp(step, name, length) == 0;
}

static void take_step(const char* step) {
    const char* value = step + strcspn(step, "=");
    value += *value == '=';
    if (is(step, "touch")) {
        touch_pages(parse_number(value));
    } else if (is(step, "run")) {
        run_instructions(parse_number(value));
    } else if (is(step, "spin")) {
        spin(parse_number(value));
    } else if (is(step, "sample")) {
        print_sample(value);
    } else if (is(step, "mark")) {
        cpc_set_sample(cpc, set, marked);
    } else if (is(step, "bind") || is(step, "inherit")) {
        cpc_bind_curlwp(cpc, set, is(step, "inherit") ? CPC_BIND_LWP_INHERIT : 0);
    } else if (is(step, "cpu")) {
        cpc_bind_cpu(cpc, (int)parse_number(value), set, 0);
    } else if (is(step, "capture")) {
        pctx_t* process = pctx_capture((pid_t)parse_number(value), NULL, 1, NULL);
        cpc_bind_pctx(cpc, process, (id_t)parse_number(value), set, 0);
        pctx_release(process);
    } else if (is(step, "unbind")) {
        cpc_unbind(cpc, set);
    } else if (is(step, "disable")) {
        cpc_disable(cpc);
    } else if (is(step, "enable")) {
        cpc_enable(cpc);
    } else if (is(step, "restart")) {
        cpc_set_restart(cpc, set);
    } else if (is(step, "period")) {
        cpc_request_preset(cpc, 0, UINT64_MAX - (parse_number(value) - 1));
    } else if (is(step, "hold")) {
        holds = true;
    } else if (is(step, "pause")) {
        wait_for_line();
    } else if (is(step, "machine")) {
        print_machine();
    } else if (is(step, "say")) {
        puts("{}");
    } else {
        errx(2, "unknown step: %s", step);
    }
}

static char** matching_end(char** step) {
    for (int depth = 0;; ++step) {
        depth += is(*step, "thread") + is(*step, "fork") - is(*step, "end");
        if (depth == 0) {
            return step;
        }
    }
}

static void* take_steps(void* first) {
    marked = cpc_buf_create(cpc, set);
    sampled = cpc_buf_create(cpc, set);
    at_overflow = cpc_buf_create(cpc, set);
    pthread_t threads[512];
    int started = 0;
    for (char** step = first; *step != NULL && !is(*step, "end"); step = matching_end(step) + 1) {
        if (is(*step, "thread")) {
            threads[started++] = start_thread(take_steps, step + 1);
        } else if (is(*step, "join")) {
            while (started > 0) {
                join_thread(threads[--started]);
            }
        } else if (is(*step, "fork")) {
            if (fork() == 0) {
                take_steps(step + 1);
                exit(0);
            }
            int status = 0;
            require(wait(&status) > 0 && status == 0, "the child");
        } else {
            take_step(*step);
        }
    }
    return NULL;
}

int main(int argc, char** argv) {
    require(argc > 1, "the requests");
    setlinebuf(stdout);
    printf("{\"pid\": %d}\n", getpid());
    const struct sigaction action = {.sa_sigaction = on_overflow, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigaction(SIGEMT, &action, NULL);
    cpc = cpc_open(CPC_VER_CURRENT);
    cpc_seterrhndlr(cpc, on_error);
    set = cpc_set_create(cpc);
    for (char *request = argv[1], *rest = NULL; request != NULL; request = rest) {
        rest = cut(request, ',');
        add_request(request);
    }
    // The code's own pages are faulted in before anything counts.
    touch_pages(parse_number("1"));
    take_steps(argv + 2);
    return cpc_close(cpc);
}
