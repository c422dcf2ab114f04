#include <fcntl.h>

#include <cstdio>

#include "bind/objects.hpp"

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

}  // namespace

pctx_t* pctx_capture(pid_t pid, void* /*arg*/, int verbose, pctx_errfn_t* errfn) try {
    const Uncancelled uncancelled;
    const std::string operation = "capture process " + std::to_string(pid);
    Descriptor folder(open(("/proc/" + std::to_string(pid)).c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (!folder) {
        throw Error(operation, "", errno == ENOENT ? ESRCH : errno);
    }
    // Signal 0 is not sent. It asks whether the process is the caller's to control.
    if (kill(pid, 0) != 0) {
        throw Error::from_errno(operation);
    }
    return new cpc_pctx{pid, std::move(folder)};
} catch (const std::exception& failure) {
    if (verbose != 0) {
        tell(errfn, "pctx_capture", "%s\n", failure.what());
    }
    errno = errno_of(failure);
    return nullptr;
}

void pctx_release(pctx_t* pctx) {
    const Uncancelled uncancelled;
    delete pctx;
}
