/* Starts or captures another process and follows its threads, so that cpc_bind_pctx of <libcpc.h> can count
 * them. */
#ifndef CPC_LIBPCTX_H
#define CPC_LIBPCTX_H

#include <stdarg.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Strict ISO C leaves id_t out of <sys/types.h>. */
#if defined(__GLIBC__) && !defined(__id_t_defined)
typedef __id_t id_t;
#define __id_t_defined
#endif

#ifndef uint_t
typedef unsigned int uint_t;
#endif

/* ---- Other processes ---- */

/* With `verbose`, each failure is also told to `errfn`, or to stderr if that is NULL. Handlers get `arg`.
 * pctx_create and pctx_run use ptrace, so one thread must make those calls and pctx_release, and no thread
 * may call wait, or waitpid for any child, in between. */
typedef struct cpc_pctx pctx_t;
typedef void pctx_errfn_t(const char* fn, const char* fmt, va_list ap);

/* Starts a program as execvp does, and fails with its errno. The process is stopped before its first
 * instruction. It is killed if the calling thread exits. */
pctx_t* pctx_create(const char* filename, char* const* argv, void* arg, int verbose, pctx_errfn_t* errfn);

/* The process is neither stopped nor traced until pctx_run. Fails with ESRCH if there is no such process, and
 * with EPERM if it is another user's. */
pctx_t* pctx_capture(pid_t pid, void* arg, int verbose, pctx_errfn_t* errfn);

/* Kills a created process, and lets a captured one go on. Sets that were bound through `pctx` stay bound. Not
 * for use in a handler. */
void pctx_release(pctx_t* pctx);

/* ---- Following a process ---- */

/* `lwpid` is a Linux thread id. The thread is stopped while its handler runs. A result other than 0 ends
 * pctx_run. init_lwp comes for each thread that pctx_run finds, and before a new thread's first instruction,
 * where lwp_create follows it. fini_lwp comes after a thread's last instruction, and lwp_exit follows it if
 * the thread ends by itself and not with the process. */
typedef int pctx_init_lwpfn_t(pctx_t* pctx, pid_t pid, id_t lwpid, void* arg);
typedef int pctx_sysc_lwp_createfn_t(pctx_t* pctx, pid_t pid, id_t lwpid, void* arg);
typedef int pctx_fini_lwpfn_t(pctx_t* pctx, pid_t pid, id_t lwpid, void* arg);
typedef int pctx_sysc_lwp_exitfn_t(pctx_t* pctx, pid_t pid, id_t lwpid, void* arg);

/* After an exec that succeeds: fini_lwp for every thread, this with the new arguments, and init_lwp. */
typedef int pctx_sysc_execfn_t(pctx_t* pctx, pid_t pid, id_t lwpid, char* cmd, void* arg);

/* Runs in a forked copy of the caller, with a new `pctx` that holds `child` before its first instruction. To
 * follow the child, call pctx_set_events and pctx_run. On return the child goes on, and the copy exits. */
typedef void pctx_sysc_forkfn_t(pctx_t* pctx, pid_t parent, pid_t child, id_t lwpid, void* arg);

/* Comes last. `status` is the exit code, or 128 plus the number of the signal that ended the process. */
typedef void pctx_sysc_exitfn_t(pctx_t* pctx, pid_t pid, id_t lwpid, int status, void* arg);

typedef enum {
    PCTX_NULL_EVENT = 0,
    PCTX_SYSC_EXEC_EVENT,
    PCTX_SYSC_FORK_EVENT,
    PCTX_SYSC_EXIT_EVENT,
    PCTX_SYSC_LWP_CREATE_EVENT,
    PCTX_INIT_LWP_EVENT,
    PCTX_FINI_LWP_EVENT,
    PCTX_SYSC_LWP_EXIT_EVENT
} pctx_event_t;

/* Takes pairs of an event and its handler, or NULL for none, up to PCTX_NULL_EVENT. An unknown event is
 * EINVAL, and changes nothing. */
int pctx_set_events(pctx_t* pctx, ...);

/* Runs the process. Every `msec` milliseconds, unless that is 0, stops it and calls `tick` for each thread.
 * Returns 0 once the process has exited, after `nsamples` ticks unless that is 0, or after pctx_terminate.
 * Fails with ECANCELED if a handler ended the run, ESRCH if a signal ended the process or it had ended
 * before, and EPERM if it may not be traced. A process that lives on stays stopped until the next pctx_run or
 * pctx_release. */
int pctx_run(pctx_t* pctx, uint_t msec, uint_t nsamples, int (*tick)(pctx_t*, pid_t, id_t, void*));

/* Makes the current pctx_run return, or else the next. A signal handler or another thread may call this. */
void pctx_terminate(pctx_t* pctx);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
