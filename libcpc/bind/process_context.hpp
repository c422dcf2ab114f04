// What pctx_t stands for.
#pragma once

#include <libpctx.h>

#include <atomic>
#include <exception>
#include <map>
#include <memory>

#include "base/file.hpp"
#include "bind/tracer.hpp"

namespace cpc::bind {

using ThreadHandler = int(pctx_t*, pid_t, id_t, void*);

struct ProcessHandlers {
    pctx_sysc_execfn_t* exec = nullptr;
    pctx_sysc_forkfn_t* fork = nullptr;
    pctx_sysc_exitfn_t* exit = nullptr;
    ThreadHandler* lwp_create = nullptr;
    ThreadHandler* init_lwp = nullptr;
    ThreadHandler* fini_lwp = nullptr;
    ThreadHandler* lwp_exit = nullptr;
};

/// The arguments that pctx_create and pctx_capture share.
struct PctxOptions {
    void* arg = nullptr;
    bool verbose = false;
    pctx_errfn_t* errfn = nullptr;
};

/// Tells the caller of a failure if `options` ask for that, sets errno and returns -1.
int report_pctx(const PctxOptions& options, const char* function, const std::exception& failure);

/// Neither stops nor traces the process. Throws Error.
std::unique_ptr<cpc_pctx> capture_process(pid_t pid, const PctxOptions& options);

/// The body of pctx_run. Throws Error.
void run_process(cpc_pctx& pctx, unsigned interval_ms, unsigned ticks, ThreadHandler* tick);

/// Gives a traced process's new child to the fork handler, in a copy of the calling process. Throws Error,
/// and the child then runs untraced.
void hand_over_child(const cpc_pctx& parent, pid_t forking_tid, pid_t child);

}  // namespace cpc::bind

struct cpc_pctx {
    pid_t pid = 0;
    /// The process's folder in /proc, which a later process with the same pid does not take over.
    cpc::Descriptor folder;
    cpc::bind::PctxOptions options;
    cpc::bind::ProcessHandlers handlers;
    /// Null while the process is not traced.
    std::unique_ptr<cpc::bind::Tracer> tracer;
    bool running = false;
    std::atomic<bool> terminated = false;
    /// For each handle that has bound a set here, its count of cpc_terminate calls, and the count last seen.
    /// Guarded by the library's lock.
    std::map<std::shared_ptr<std::atomic<unsigned>>, unsigned> terminations;
};
