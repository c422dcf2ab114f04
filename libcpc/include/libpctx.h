/* Names another process, so that cpc_bind_pctx of <libcpc.h> can count its threads. */
#ifndef CPC_LIBPCTX_H
#define CPC_LIBPCTX_H

#include <stdarg.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* ---- Other processes ---- */

typedef struct cpc_pctx pctx_t;
typedef void pctx_errfn_t(const char* fn, const char* fmt, va_list ap);

/* The process is neither stopped nor traced, and `arg` is not used. Fails with ESRCH if there is no such
 * process, and with EPERM if it is another user's. With `verbose`, a failure is also told to `errfn`, or to
 * stderr if that is NULL. */
pctx_t* pctx_capture(pid_t pid, void* arg, int verbose, pctx_errfn_t* errfn);

/* Sets that were bound through `pctx` stay bound. */
void pctx_release(pctx_t* pctx);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
