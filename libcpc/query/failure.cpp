#include "query/failure.hpp"

#include <array>
#include <cstdio>

namespace cpc::query {
namespace {

// A fixed buffer, so that running out of memory can be reported without allocating.
thread_local std::array<char, 1024> last_error;

}  // namespace

cpcq_result record_failure(const std::exception& failure) noexcept {
    std::snprintf(last_error.data(), last_error.size(), "%s", failure.what());
    const auto* error = dynamic_cast<const Error*>(&failure);
    switch (error != nullptr ? error->code() : 0) {
        case EINVAL:
        case ENAMETOOLONG:
            return CPCQ_E_INVALID;
        case ENOENT:
        case ENOTDIR:
        case ECONNREFUSED:
            return CPCQ_E_NO_DAEMON;
        case EACCES:
        case EPERM:
            return CPCQ_E_PERMISSION;
        case EDQUOT:
            return CPCQ_E_LIMIT;
        case ECONNRESET:
            return CPCQ_E_CLOSED;
        case ETIMEDOUT:
            return CPCQ_E_TIMEOUT;
        case EPROTO:
            return CPCQ_E_PROTOCOL;
        default:
            return CPCQ_E_FAILED;
    }
}

}  // namespace cpc::query

const char* cpcq_last_error() {
    return cpc::query::last_error.data();
}
