#include "doctor/calls.hpp"

#include <linux/bpf.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>

#include "base/error.hpp"

namespace cpc::client {
namespace {

CallResult in_child(long (*call)()) {
    // If SIGCHLD was inherited as ignored, the kernel would discard the child's status.
    std::signal(SIGCHLD, SIG_DFL);
    const pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        _exit(call() < 0 ? errno : 0);
    }
    int status = 0;
    if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0) {
        throw Error::from_errno("run a process to try a system call");
    }
    return WIFEXITED(status) ? CallResult{.error = WEXITSTATUS(status)} : CallResult{.killed = true};
}

long open_with_unknown_flags() {
    return syscall(SYS_perf_event_open, nullptr, 0, -1, -1, ~0UL);
}

long open_for_a_cpu() {
    perf_event_attr attributes = attributes_of({.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY});
    return syscall(SYS_perf_event_open, &attributes, -1, sched_getcpu(), -1, 0UL);
}

long unknown_bpf_command() {
    // Newer kernels take the higher bits for flags.
    return syscall(SYS_bpf, 0x7fff, nullptr, 0);
}

long load_empty_program() {
    // Before Linux 5.11, programs count against this limit. libbpf lifts it for cpcd in the same way.
    const rlimit unlimited = {RLIM_INFINITY, RLIM_INFINITY};
    setrlimit(RLIMIT_MEMLOCK, &unlimited);

    const std::array<bpf_insn, 2> return_zero = {
        {{.code = BPF_ALU64 | BPF_MOV | BPF_K}, {.code = BPF_JMP | BPF_EXIT}}};
    bpf_attr program;
    std::memset(&program, 0, sizeof program);
    program.prog_type = BPF_PROG_TYPE_RAW_TRACEPOINT;
    program.insn_cnt = return_zero.size();
    program.insns = reinterpret_cast<std::uintptr_t>(return_zero.data());
    program.license = reinterpret_cast<std::uintptr_t>("Dual MIT/GPL");
    return syscall(SYS_bpf, BPF_PROG_LOAD, &program, sizeof program);
}

}  // namespace

CallFacts try_perf_event_open() {
    return {.invalid = in_child(open_with_unknown_flags), .real = in_child(open_for_a_cpu)};
}

CallFacts try_bpf() {
    return {.invalid = in_child(unknown_bpf_command), .real = in_child(load_empty_program)};
}

std::vector<Trial> try_events_safely(const std::vector<EventSpec>& events) {
    if (in_child(open_with_unknown_flags).killed) {
        return {events.size(), Trial{Trial::denied, "this process may not open events (SIGSYS)"}};
    }
    return try_events(events);
}

}  // namespace cpc::client
