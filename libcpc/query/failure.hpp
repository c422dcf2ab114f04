#pragma once

#include <cpc/query.h>

#include <cerrno>
#include <exception>

#include "base/error.hpp"

namespace cpc::query {

/// Keeps the message for cpcq_last_error, and returns the result that an Error's errno stands for.
cpcq_result record_failure(const std::exception& failure) noexcept;

/// Runs the body of a C function, and turns any exception into a cpcq_result.
template <class Body>
cpcq_result guarded(Body body) {
    try {
        return body();
    } catch (const std::exception& failure) {
        return record_failure(failure);
    }
}

/// Dereferences a caller's pointer. Throws Error if it is null.
template <class T>
T& required(T* argument) {
    if (argument == nullptr) {
        throw Error("call libcpc", "an argument is NULL", EINVAL);
    }
    return *argument;
}

}  // namespace cpc::query
