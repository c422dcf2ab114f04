#include <fcntl.h>

#include <cstdio>

#include "bind/failure.hpp"
#include "bind/process_context.hpp"

using namespace cpc;
using namespace cpc::bind;

namespace {

void tell(pctx_errfn_t* errfn, const char* function, const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (errfn != nullptr) {
        errfn(function, format, arguments);
    } else {
        std::fprintf(stderr, "libcpc: %s: ", function);
        std::vfprintf(stderr, format, arguments);
    }
    va_end(arguments);
}

/// Runs the body of a C function, which no exception may leave. Returns 0 or -1.
template <class Body>
int guarded_pctx(const PctxOptions& options, const char* function, Body body) {
    const Uncancelled uncancelled;
    try {
        body();
        return 0;
    } catch (const std::exception& failure) {
        return report_pctx(options, function, failure);
    }
}

/// Reads pairs into `handlers`. Returns the event that ended the list, which is 0 unless it is unknown.
int read_handlers(va_list pairs, ProcessHandlers& handlers) {
    for (;;) {
        switch (const int event = va_arg(pairs, int)) {
            case PCTX_SYSC_EXEC_EVENT:
                handlers.exec = va_arg(pairs, pctx_sysc_execfn_t*);
                break;
            case PCTX_SYSC_FORK_EVENT:
                handlers.fork = va_arg(pairs, pctx_sysc_forkfn_t*);
                break;
            case PCTX_SYSC_EXIT_EVENT:
                handlers.exit = va_arg(pairs, pctx_sysc_exitfn_t*);
                break;
            case PCTX_SYSC_LWP_CREATE_EVENT:
                handlers.lwp_create = va_arg(pairs, ThreadHandler*);
                break;
            case PCTX_INIT_LWP_EVENT:
                handlers.init_lwp = va_arg(pairs, ThreadHandler*);
                break;
            case PCTX_FINI_LWP_EVENT:
                handlers.fini_lwp = va_arg(pairs, ThreadHandler*);
                break;
            case PCTX_SYSC_LWP_EXIT_EVENT:
                handlers.lwp_exit = va_arg(pairs, ThreadHandler*);
                break;
            default:
                return event;
        }
    }
}

}  // namespace

int cpc::bind::report_pctx(const PctxOptions& options, const char* function, const std::exception& failure) {
    if (options.verbose) {
        tell(options.errfn, function, "%s\n", failure.what());
    }
    errno = errno_of(failure);
    return -1;
}

std::unique_ptr<cpc_pctx> cpc::bind::capture_process(pid_t pid, const PctxOptions& options) {
    const std::string operation = "capture process " + std::to_string(pid);
    Descriptor folder(open(("/proc/" + std::to_string(pid)).c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (!folder) {
        throw Error(operation, "", errno == ENOENT ? ESRCH : errno);
    }
    // Signal 0 is not sent. It asks whether the process is the caller's to control.
    if (kill(pid, 0) != 0) {
        throw Error::from_errno(operation);
    }
    auto pctx = std::make_unique<cpc_pctx>();
    pctx->pid = pid;
    pctx->folder = std::move(folder);
    pctx->options = options;
    return pctx;
}

pctx_t* pctx_capture(pid_t pid, void* arg, int verbose, pctx_errfn_t* errfn) {
    const PctxOptions options{arg, verbose != 0, errfn};
    pctx_t* pctx = nullptr;
    guarded_pctx(options, __func__, [&] { pctx = capture_process(pid, options).release(); });
    return pctx;
}

pctx_t* pctx_create(const char* filename, char* const* argv, void* arg, int verbose, pctx_errfn_t* errfn) {
    const PctxOptions options{arg, verbose != 0, errfn};
    pctx_t* pctx = nullptr;
    guarded_pctx(options, __func__, [&] {
        throw_if(filename == nullptr || argv == nullptr ? null_argument : Fault{});
        std::unique_ptr<Tracer> tracer = Tracer::launch(filename, argv);
        pctx = capture_process(tracer->pid(), options).release();
        pctx->tracer = std::move(tracer);
    });
    return pctx;
}

int pctx_set_events(pctx_t* pctx, ...) {
    if (pctx == nullptr) {
        return report(nullptr, __func__, null_argument);
    }
    ProcessHandlers handlers = pctx->handlers;
    va_list pairs;
    va_start(pairs, pctx);
    const int last = read_handlers(pairs, handlers);
    va_end(pairs);
    return guarded_pctx(pctx->options, __func__, [&] {
        if (last != PCTX_NULL_EVENT) {
            throw Error("set the handlers", "there is no event " + std::to_string(last), EINVAL,
                        "End the list with PCTX_NULL_EVENT.");
        }
        pctx->handlers = handlers;
    });
}

int pctx_run(pctx_t* pctx, uint_t msec, uint_t nsamples, int (*tick)(pctx_t*, pid_t, id_t, void*)) {
    if (pctx == nullptr) {
        return report(nullptr, __func__, null_argument);
    }
    const bool nested = std::exchange(pctx->running, true);
    const int result = guarded_pctx(pctx->options, __func__, [&] {
        if (nested) {
            throw Error("run the process", "this call is from one of its handlers", EINVAL);
        }
        run_process(*pctx, msec, nsamples, tick);
    });
    pctx->running = nested;
    return result;
}

void pctx_terminate(pctx_t* pctx) {
    if (pctx != nullptr) {
        pctx->terminated = true;
    }
}

void pctx_release(pctx_t* pctx) {
    const Uncancelled uncancelled;
    delete pctx;
}
