/* The header of release 0.1, less its comments. It must never change. */
#ifndef CPC_LIBPCTX_H
#define CPC_LIBPCTX_H
#include <stdarg.h>
#include <sys/types.h>
#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)
typedef struct cpc_pctx pctx_t;
typedef void pctx_errfn_t(const char* fn, const char* fmt, va_list ap);
pctx_t* pctx_capture(pid_t pid, void* arg, int verbose, pctx_errfn_t* errfn);
void pctx_release(pctx_t* pctx);
#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
