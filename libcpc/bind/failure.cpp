#include "bind/failure.hpp"

#include <sys/uio.h>
#include <unistd.h>

#include <new>

#include "bind/objects.hpp"

namespace cpc::bind {
namespace {

void call(cpc_errhndlr_t* handler, const char* function, int subcode, const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    handler(function, subcode, format, arguments);
    va_end(arguments);
}

/// Prints without stdio, whose lock the interrupted code may hold.
void print(const char* function, const char* message) {
    const Uncancelled uncancelled;
    const auto piece = [](const char* text) { return iovec{const_cast<char*>(text), strlen(text)}; };
    const iovec line[] = {piece("libcpc: "), piece(function), piece(": "), piece(message), piece("\n")};
    std::ignore = writev(STDERR_FILENO, line, std::size(line));
}

}  // namespace

int report(cpc_t* cpc, const char* function, Fault fault, int subcode) {
    if (cpc_errhndlr_t* handler = cpc != nullptr ? cpc->handler.load() : nullptr) {
        errno = fault.code;
        call(handler, function, subcode, "%s\n", fault.message);
    } else {
        print(function, fault.message);
    }
    errno = fault.code;
    return -1;
}

int report(cpc_t* cpc, const char* function, const std::exception& failure) {
    const auto* refusal = dynamic_cast<const Refusal*>(&failure);
    return report(cpc, function, {errno_of(failure), failure.what()},
                  refusal != nullptr ? refusal->subcode() : no_subcode);
}

int errno_of(const std::exception& failure) {
    if (const auto* error = dynamic_cast<const Error*>(&failure)) {
        return error->code() != 0 ? error->code() : EINVAL;
    }
    return dynamic_cast<const std::bad_alloc*>(&failure) != nullptr ? ENOMEM : EIO;
}

}  // namespace cpc::bind
