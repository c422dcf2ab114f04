/* Counts events for a thread or a CPU, with the interface of Solaris's libcpc, version 2.
 * Link with `pkg-config --libs libcpc`.
 *
 * A failure is -1 or NULL with errno set, after a call of the handle's error handler. Threads may share a
 * handle. A buffer is for one thread at a time, and so is a set that counts a CPU or another process. */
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

/* ---- Types ---- */

#ifndef hrtime_t
typedef long long hrtime_t;
#endif
typedef int processorid_t;

typedef struct cpc_handle cpc_t;
typedef struct cpc_set cpc_set_t;
typedef struct cpc_buf cpc_buf_t;

typedef struct {
    char* ca_name;
    uint64_t ca_val;
} cpc_attr_t;

/* Room for any event's or attribute's name that the walks give, with its NUL. */
#define CPC_MAX_EVENT_LEN 512
#define CPC_MAX_ATTR_LEN 32

/* ---- Handles ---- */

#define CPC_VER_CURRENT 2

/* Fails with EINVAL for any other version. */
cpc_t* cpc_open(int version);

/* Unbinds and frees all of the handle's sets and buffers. */
int cpc_close(cpc_t* cpc);

/* ---- Errors ---- */

/* The handler gets the name of the function that failed, one of these subcodes or else -1, and a message of
 * one line, with its newline, for vprintf. It may change errno. NULL, the default, prints to stderr. */
#define CPC_INVALID_EVENT 1           /* unknown, or not on this machine */
#define CPC_INVALID_PICNUM 2          /* not below cpc_npic */
#define CPC_INVALID_ATTRIBUTE 3       /* not from cpc_walk_attrs */
#define CPC_ATTRIBUTE_OUT_OF_RANGE 4  /* too large for its field */
#define CPC_RESOURCE_UNAVAIL 5        /* nothing can count the set */
#define CPC_PIC_NOT_CAPABLE 6         /* the event cannot overflow */
#define CPC_REQ_INVALID_FLAGS 7       /* unknown flags, or a wrong mode */
#define CPC_CONFLICTING_REQS 8        /* requests do not fit together */
#define CPC_ATTR_REQUIRES_PRIVILEGE 9 /* not used on Linux */
#define CPC_PBIND_FAILED 10           /* the caller cannot run on the CPU */
#define CPC_HV_NO_ACCESS 11           /* CPC_COUNT_HV alone */

typedef void cpc_errhndlr_t(const char* fn, int subcode, const char* fmt, va_list ap);
int cpc_seterrhndlr(cpc_t* cpc, cpc_errhndlr_t* handler);

/* ---- What the machine counts ---- */

/* How many hardware events fit in one set. Where the caller can open none, 32: the most requests of any kind
 * that a set holds. */
uint_t cpc_npic(cpc_t* cpc);

/* Both flags if the caller may open perf events, and else 0. Precise means that the request which overflowed
 * is known; a hardware event's signal may still come a few events late. */
#define CPC_CAP_OVERFLOW_INTERRUPT 1
#define CPC_CAP_OVERFLOW_PRECISE 2
uint_t cpc_caps(cpc_t* cpc);

/* The name of the counter interface, and where its events are described. */
const char* cpc_cciname(cpc_t* cpc);
const char* cpc_cpuref(cpc_t* cpc);

/* The events that the caller can count, by itself or through cpcd. The generic ones are their PAPI names.
 * The kernel chooses counters, so every `picno` below cpc_npic has the same events. */
void cpc_walk_events_all(cpc_t* cpc, void* arg, void (*action)(void* arg, const char* event));
void cpc_walk_generic_events_all(cpc_t* cpc, void* arg, void (*action)(void* arg, const char* event));
void cpc_walk_events_pic(cpc_t* cpc, uint_t picno, void* arg,
                         void (*action)(void* arg, uint_t picno, const char* event));
void cpc_walk_generic_events_pic(cpc_t* cpc, uint_t picno, void* arg,
                                 void (*action)(void* arg, uint_t picno, const char* event));

/* `picnum`, which no two requests of a set may share, and the fields that the CPU's PMU has for a raw code,
 * such as `umask`. */
void cpc_walk_attrs(cpc_t* cpc, void* arg, void (*action)(void* arg, const char* attr));

/* ---- Sets ---- */

cpc_set_t* cpc_set_create(cpc_t* cpc);

/* Unbinds and frees the set. Fails with EINVAL for a set of another handle. */
int cpc_set_destroy(cpc_t* cpc, cpc_set_t* set);

#define CPC_OVF_NOTIFY_EMT 1 /* send SIGEMT when the count passes UINT64_MAX */
#define CPC_COUNT_USER 2
#define CPC_COUNT_SYSTEM 4
#define CPC_COUNT_HV 8

/* Returns the request's index, from 0. `event` is a name that cpcd takes, a PAPI name, or a number, which is
 * a raw code. `flags` needs a mode: both user and system for the clocks `cpu-time` and `tsc`, and system for
 * `context-switches` and `migrations`. Fails with EINVAL for a wrong event, flag or attribute, and for a set
 * that is bound or full. */
int cpc_set_add_request(cpc_t* cpc, cpc_set_t* set, const char* event, uint64_t preset, uint_t flags,
                        uint_t nattrs, const cpc_attr_t* attrs);

void cpc_walk_requests(cpc_t* cpc, cpc_set_t* set, void* arg,
                       void (*action)(void* arg, int index, const char* event, uint64_t preset, uint_t flags,
                                      int nattrs, const cpc_attr_t* attrs));

/* ---- Binding ---- */

/* Counts start at the presets on every bind. A bind places every request or fails, and never multiplexes:
 * EINVAL for an empty set, or one that does not fit, EACCES where the caller may not count it, and EAGAIN
 * where others hold the counters. Several threads may bind one set, each for itself; any other bind of a
 * bound set to a second target is EINVAL. A forked child finds every set unbound. */

/* Counts the calling thread until it exits, in place of any set that it had. With CPC_BIND_LWP_INHERIT, each
 * thread that it starts later, and each that those start, has counts of its own from the presets. That fails
 * with ENOTSUP unless the program itself is linked with libcpc, or preloads it. */
#define CPC_BIND_LWP_INHERIT 1
int cpc_bind_curlwp(cpc_t* cpc, cpc_set_t* set, uint_t flags);

/* Counts a captured process's thread, by its Linux thread id, or fails with ESRCH. `flags` is 0. A set that
 * this handle had bound to the thread is unbound. */
int cpc_bind_pctx(cpc_t* cpc, pctx_t* pctx, id_t id, cpc_set_t* set, uint_t flags);

/* As pctx_terminate, for each process to which this handle has bound a set. */
void cpc_terminate(cpc_t* cpc);

/* Counts all that a CPU does, idling included, and pins the caller there until the set is unbound. Threads'
 * sets go on counting. `flags` is 0. Fails with EINVAL for no such CPU, and ENOSYS for an offline one. */
int cpc_bind_cpu(cpc_t* cpc, processorid_t id, cpc_set_t* set, uint_t flags);

/* Unbinds the set from every thread that has it. Fails with EINVAL if the set is not bound. */
int cpc_unbind(cpc_t* cpc, cpc_set_t* set);

/* Stop and resume the calling thread's set. EINVAL if there is none, or it is already in that state. */
int cpc_disable(cpc_t* cpc);
int cpc_enable(cpc_t* cpc);

/* "daemon" or "perf": what counts the set. NULL with EINVAL if it is not bound. Solaris lacks this. */
const char* cpc_set_source(cpc_t* cpc, cpc_set_t* set);

/* ---- Overflow ---- */

/* A request with CPC_OVF_NOTIFY_EMT and a preset of UINT64_MAX - (N - 1) overflows after N events. The set
 * then freezes, and the thread that bound or inherited it gets SIGEMT with the si_code EMT_CPCOVF. Where
 * Linux has no SIGEMT it is SIGSTKFLT, which nothing else sends. The handler may call cpc_set_sample,
 * cpc_request_preset, cpc_set_restart, cpc_enable, cpc_disable and what reads or combines buffers.
 * Unlike on Solaris, si_addr is not the program counter: take that from the handler's third argument. */
#ifndef SIGEMT
#define SIGEMT SIGSTKFLT
#endif
#define EMT_CPCOVF 6 /* POLL_HUP */

/* Changes a preset of the calling thread's set, for that thread, from its next restart. */
int cpc_request_preset(cpc_t* cpc, int index, uint64_t preset);

/* Puts every count back to its preset, and unfreezes the set. Ticks go on; a disabled set stays disabled. */
int cpc_set_restart(cpc_t* cpc, cpc_set_t* set);

/* ---- Samples ---- */

/* A buffer of zeros, with room for the requests that the set has now. */
cpc_buf_t* cpc_buf_create(cpc_t* cpc, cpc_set_t* set);
int cpc_buf_destroy(cpc_t* cpc, cpc_buf_t* buf);

/* Fails with EINVAL if the buffer's size differs, or the set is unbound or another thread's own. Any other
 * errno means that counts were lost, as when the counters are taken away or cpcd stops: bind again. */
int cpc_set_sample(cpc_t* cpc, cpc_set_t* set, cpc_buf_t* buf);

/* Both fail with EINVAL for an index that the buffer does not have. */
int cpc_buf_get(cpc_t* cpc, cpc_buf_t* buf, int index, uint64_t* value);
int cpc_buf_set(cpc_t* cpc, cpc_buf_t* buf, int index, uint64_t value);

/* The sample's time in nanoseconds of CLOCK_MONOTONIC, and the ticks of the time stamp counter (on arm64, of
 * the generic timer) for which the set has counted on a CPU. */
hrtime_t cpc_buf_hrtime(cpc_t* cpc, cpc_buf_t* buf);
uint64_t cpc_buf_tick(cpc_t* cpc, cpc_buf_t* buf);

/* Counts and ticks, modulo 2^64, with the later of the two times. `dest` may be `a` or `b`. Buffers of
 * different sizes are an error for the handler, and `dest` stays as it was. */
void cpc_buf_add(cpc_t* cpc, cpc_buf_t* dest, cpc_buf_t* a, cpc_buf_t* b);
void cpc_buf_sub(cpc_t* cpc, cpc_buf_t* dest, cpc_buf_t* a, cpc_buf_t* b);
void cpc_buf_copy(cpc_t* cpc, cpc_buf_t* dest, cpc_buf_t* src);
void cpc_buf_zero(cpc_t* cpc, cpc_buf_t* buf);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
