#pragma once

#include <pthread.h>

namespace cpc::bind {

/// Disables the thread's cancellation for a scope. A cancellation unwinds the stack from a `read` or a
/// `close`, and would end the process at the first noexcept function. glibc only sets a flag, so this is
/// signal-safe.
class Uncancelled {
public:
    Uncancelled() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before_); }
    Uncancelled(const Uncancelled&) = delete;
    Uncancelled& operator=(const Uncancelled&) = delete;
    ~Uncancelled() { pthread_setcancelstate(before_, nullptr); }

private:
    int before_ = PTHREAD_CANCEL_ENABLE;
};

}  // namespace cpc::bind
