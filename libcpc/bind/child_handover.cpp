// Passes a traced process's new child to a forked copy of the caller, where Solaris runs the fork handler.
//
// ptrace cannot pass a thread from one tracer to another, and the child must not run in between. SIGSTOP
// would hold it, but its parent would see a stopped job. So the child is parked: it goes back to the system
// call instruction that made it, to call a ppoll that never returns, with every signal blocked. The next
// tracer puts its registers and signal mask back.
#include <elf.h>
#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <optional>

#include "base/error.hpp"
#include "bind/process_context.hpp"

namespace cpc::bind {
namespace {

struct ThreadState {
    user_regs_struct registers;
    std::uint64_t blocked_signals;
};

/// Empty for a 32-bit process, whose registers are fewer.
std::optional<ThreadState> state_of(pid_t tid) {
    ThreadState state{};
    iovec place{&state.registers, sizeof state.registers};
    if (ptrace(PTRACE_GETREGSET, tid, long{NT_PRSTATUS}, &place) != 0 ||
        place.iov_len != sizeof state.registers ||
        ptrace(PTRACE_GETSIGMASK, tid, sizeof state.blocked_signals, &state.blocked_signals) != 0) {
        return std::nullopt;
    }
    return state;
}

void set_state(pid_t tid, ThreadState state) {
    iovec place{&state.registers, sizeof state.registers};
    ptrace(PTRACE_SETREGSET, tid, long{NT_PRSTATUS}, &place);
    ptrace(PTRACE_SETSIGMASK, tid, sizeof state.blocked_signals, &state.blocked_signals);
}

ThreadState parked(ThreadState state) {
    user_regs_struct& registers = state.registers;
#ifdef __aarch64__
    registers.pc -= 4;
    registers.regs[8] = SYS_ppoll;
    registers.regs[0] = registers.regs[1] = registers.regs[2] = registers.regs[3] = 0;
#else
    registers.rip -= 2;
    registers.rax = SYS_ppoll;
    registers.rdi = registers.rsi = registers.rdx = registers.r10 = 0;
#endif
    state.blocked_signals = ~std::uint64_t{0};
    return state;
}

std::unique_ptr<Tracer> unpark(pid_t child, const ThreadState& state) {
    std::unique_ptr<Tracer> tracer = Tracer::attach(child);
    set_state(child, state);
    return tracer;
}

/// The life of the caller's copy. It sends 0 on `socket` once it has the child, or else an errno.
[[noreturn]] void run_fork_handler(const cpc_pctx& parent, pid_t forking_tid, pid_t child,
                                   const ThreadState& state, Descriptor socket) {
    std::unique_ptr<cpc_pctx> pctx;
    int code = 0;
    try {
        pctx = capture_process(child, parent.options);
        pctx->tracer = unpark(child, state);
    } catch (const Error& error) {
        code = error.code();
    } catch (const std::bad_alloc&) {
        code = ENOMEM;
    }
    send(socket.get(), &code, sizeof code, MSG_NOSIGNAL);
    close(socket.release());
    if (code == 0) {
        parent.handlers.fork(pctx.get(), parent.pid, child, forking_tid, parent.options.arg);
        std::fflush(nullptr);
    }
    pctx.reset();
    _exit(0);
}

}  // namespace

void hand_over_child(const cpc_pctx& parent, pid_t forking_tid, pid_t child) {
    const std::string operation = "follow child " + std::to_string(child);
    const std::optional<ThreadState> state = state_of(child);
    // Opening `mem` takes the same right as attaching, without which a parked child could not be woken.
    const std::string memory = "/proc/" + std::to_string(child) + "/mem";
    int ends[2];
    if (!state || !Descriptor(open(memory.c_str(), O_RDONLY | O_CLOEXEC)) ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        const int code = state ? errno : ENOTSUP;
        ptrace(PTRACE_DETACH, child, 0L, 0L);
        throw Error(operation, "", code);
    }
    const Descriptor ours(ends[0]);
    Descriptor theirs(ends[1]);
    // The copy would print buffered output a second time.
    std::fflush(nullptr);
    set_state(child, parked(*state));
    ptrace(PTRACE_DETACH, child, 0L, 0L);
    // Two forks, so that the caller has no child to wait for.
    const pid_t middle = fork();
    if (middle == 0) {
        if (fork() == 0) {
            close(ours.get());
            run_fork_handler(parent, forking_tid, child, *state, std::move(theirs));
        }
        _exit(0);
    }
    close(theirs.release());
    int code = EAGAIN;
    if (middle > 0) {
        TEMP_FAILURE_RETRY(waitpid(middle, nullptr, 0));
        TEMP_FAILURE_RETRY(recv(ours.get(), &code, sizeof code, 0));
    }
    if (code != 0) {
        unpark(child, *state);
        throw Error(operation, "", code, code == EPERM ? "kernel.yama.ptrace_scope must be 0." : "");
    }
}

}  // namespace cpc::bind
