#pragma once

#include <pthread.h>

namespace cpc::bind {

/// Puts off the thread's cancellation. That unwinds the stack from a `read` or a `close`, and would end the
/// process at the first destructor or other noexcept function. glibc only sets a flag, so a handler may use
/// it.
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
