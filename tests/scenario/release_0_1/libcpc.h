/* The header of release 0.1, less its comments. It must never change. */
#ifndef CPC_LIBCPC_H
#define CPC_LIBCPC_H
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <string.h>
#include <sys/types.h>
#include "libpctx.h"
#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)
#if defined(__GLIBC__) && !defined(__id_t_defined)
typedef __id_t id_t;
#define __id_t_defined
#endif
typedef unsigned int uint_t;
typedef long long hrtime_t;
typedef int processorid_t;
typedef struct cpc_handle cpc_t;
typedef struct cpc_set cpc_set_t;
typedef struct cpc_buf cpc_buf_t;
typedef struct {
    char* ca_name;
    uint64_t ca_val;
} cpc_attr_t;
#define CPC_VER_CURRENT 2
cpc_t* cpc_open(int version);
int cpc_close(cpc_t* cpc);
#define CPC_INVALID_EVENT 1
#define CPC_INVALID_PICNUM 2
#define CPC_INVALID_ATTRIBUTE 3
#define CPC_ATTRIBUTE_OUT_OF_RANGE 4
#define CPC_RESOURCE_UNAVAIL 5
#define CPC_PIC_NOT_CAPABLE 6
#define CPC_REQ_INVALID_FLAGS 7
#define CPC_CONFLICTING_REQS 8
#define CPC_ATTR_REQUIRES_PRIVILEGE 9
#define CPC_PBIND_FAILED 10
#define CPC_HV_NO_ACCESS 11
typedef void cpc_errhndlr_t(const char* fn, int subcode, const char* fmt, va_list ap);
int cpc_seterrhndlr(cpc_t* cpc, cpc_errhndlr_t* handler);
uint_t cpc_npic(cpc_t* cpc);
#define CPC_CAP_OVERFLOW_INTERRUPT 1
#define CPC_CAP_OVERFLOW_PRECISE 2
uint_t cpc_caps(cpc_t* cpc);
const char* cpc_cciname(cpc_t* cpc);
const char* cpc_cpuref(cpc_t* cpc);
void cpc_walk_events_all(cpc_t* cpc, void* arg, void (*action)(void* arg, const char* event));
void cpc_walk_generic_events_all(cpc_t* cpc, void* arg, void (*action)(void* arg, const char* event));
void cpc_walk_events_pic(cpc_t* cpc, uint_t picno, void* arg,
                         void (*action)(void* arg, uint_t picno, const char* event));
void cpc_walk_generic_events_pic(cpc_t* cpc, uint_t picno, void* arg,
                                 void (*action)(void* arg, uint_t picno, const char* event));
void cpc_walk_attrs(cpc_t* cpc, void* arg, void (*action)(void* arg, const char* attr));
cpc_set_t* cpc_set_create(cpc_t* cpc);
int cpc_set_destroy(cpc_t* cpc, cpc_set_t* set);
#define CPC_OVF_NOTIFY_EMT 1
#define CPC_COUNT_USER 2
#define CPC_COUNT_SYSTEM 4
#define CPC_COUNT_HV 8
int cpc_set_add_request(cpc_t* cpc, cpc_set_t* set, const char* event, uint64_t preset, uint_t flags,
                        uint_t nattrs, const cpc_attr_t* attrs);
void cpc_walk_requests(cpc_t* cpc, cpc_set_t* set, void* arg,
                       void (*action)(void* arg, int index, const char* event, uint64_t preset, uint_t flags,
                                      int nattrs, const cpc_attr_t* attrs));
#define CPC_BIND_LWP_INHERIT 1
int cpc_bind_curlwp(cpc_t* cpc, cpc_set_t* set, uint_t flags);
int cpc_bind_pctx(cpc_t* cpc, pctx_t* pctx, id_t id, cpc_set_t* set, uint_t flags);
int cpc_bind_cpu(cpc_t* cpc, processorid_t id, cpc_set_t* set, uint_t flags);
int cpc_unbind(cpc_t* cpc, cpc_set_t* set);
int cpc_disable(cpc_t* cpc);
int cpc_enable(cpc_t* cpc);
const char* cpc_set_source(cpc_t* cpc, cpc_set_t* set);
#ifndef SIGEMT
#define SIGEMT SIGSTKFLT
#endif
#define EMT_CPCOVF 6
int cpc_request_preset(cpc_t* cpc, int index, uint64_t preset);
int cpc_set_restart(cpc_t* cpc, cpc_set_t* set);
cpc_buf_t* cpc_buf_create(cpc_t* cpc, cpc_set_t* set);
int cpc_buf_destroy(cpc_t* cpc, cpc_buf_t* buf);
int cpc_set_sample(cpc_t* cpc, cpc_set_t* set, cpc_buf_t* buf);
int cpc_buf_get(cpc_t* cpc, cpc_buf_t* buf, int index, uint64_t* value);
int cpc_buf_set(cpc_t* cpc, cpc_buf_t* buf, int index, uint64_t value);
hrtime_t cpc_buf_hrtime(cpc_t* cpc, cpc_buf_t* buf);
uint64_t cpc_buf_tick(cpc_t* cpc, cpc_buf_t* buf);
void cpc_buf_add(cpc_t* cpc, cpc_buf_t* dest, cpc_buf_t* a, cpc_buf_t* b);
void cpc_buf_sub(cpc_t* cpc, cpc_buf_t* dest, cpc_buf_t* a, cpc_buf_t* b);
void cpc_buf_copy(cpc_t* cpc, cpc_buf_t* dest, cpc_buf_t* src);
void cpc_buf_zero(cpc_t* cpc, cpc_buf_t* buf);
#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
