#pragma once

#include <libcpc.h>

#include <exception>

#include "base/error.hpp"
#include "bind/uncancelled.hpp"

namespace cpc::bind {

inline constexpr int no_subcode = -1;

/// An Error for which the Solaris interface has a subcode.
class Refusal : public Error {
public:
    Refusal(int subcode, const Error& error) : Error(error), subcode_(subcode) {}
    int subcode() const noexcept { return subcode_; }

private:
    int subcode_;
};

/// A failure in a function that a signal handler may call, and that so can neither throw nor allocate.
struct Fault {
    /// An errno value; 0 if all went well.
    int code = 0;
    const char* message = nullptr;

    explicit operator bool() const { return code != 0; }
};

inline constexpr Fault null_argument{EINVAL, "cannot call libcpc: an argument is NULL (EINVAL)."};

/// Both overloads call the handle's error handler, set errno and return -1. The first is async-signal-safe.
[[gnu::cold]] int report(cpc_t* cpc, const char* function, Fault fault, int subcode = no_subcode);
[[gnu::cold]] int report(cpc_t* cpc, const char* function, const std::exception& failure);

int errno_of(const std::exception& failure);

/// Runs the body of a C function, which no exception may leave. Returns 0 or -1.
template <class Body>
int guarded(cpc_t* cpc, const char* function, Body body) {
    if (cpc == nullptr) {
        return report(cpc, function, null_argument);
    }
    const Uncancelled uncancelled;
    try {
        body();
        return 0;
    } catch (const std::exception& failure) {
        return report(cpc, function, failure);
    }
}

inline void throw_if(Fault fault) {
    if (fault) {
        throw Error::relayed(fault.message, fault.code);
    }
}

}  // namespace cpc::bind
