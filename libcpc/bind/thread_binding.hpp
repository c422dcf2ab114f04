// Who is bound to what.
//
// A thread's own set is in its ThreadBinding, which only that thread fills. Any thread may unbind the set,
// while the owner samples without a lock. So the owner marks a SamplingGuard and then looks at `set`; the
// other thread clears `set`, has the kernel put a barrier into every running thread, and then looks for a
// guard. If there is one, the counters stay until the owner next binds or exits.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "bind/bound_counters.hpp"
#include "bind/objects.hpp"
#include "pmu/cpu_pin.hpp"

namespace cpc::bind {

/// One spell of a set's being bound, held by each thread that has the set or is about to inherit it.
struct SetBinding {
    /// Null once it is unbound.
    cpc_set* set = nullptr;
    /// Valid while `set` is.
    cpc_t* handle = nullptr;
    Requests requests;
};

/// What a thread passes to those that it starts.
struct InheritedSet {
    std::shared_ptr<SetBinding> binding;
    Counts presets{};
};

struct ThreadBinding {
    std::atomic<cpc_set*> set = nullptr;
    std::atomic<bool> sampling = false;
    /// Empty where the thread inherited a set that could not be opened. `failure` then says why.
    std::optional<BoundCounters> bound;
    int failure_code = 0;
    std::string failure;
    Counts inherited_presets{};

    std::shared_ptr<SetBinding> binding;
    bool inheritable = false;
    std::weak_ptr<CpuPin> pin;
};

/// A set that counts a CPU or a captured thread.
struct RemoteBinding {
    std::shared_ptr<SetBinding> binding;
    std::shared_ptr<CpuPin> pin;
    BoundCounters bound;
};

/// Null until the thread first binds. This model of TLS takes no call, so it is fast and safe in a handler.
#ifndef CPC_NO_STATIC_TLS
[[gnu::tls_model("initial-exec")]]
#endif
extern constinit thread_local ThreadBinding* own_binding;

/// Keeps other threads from freeing the calling thread's counters.
class SamplingGuard {
public:
    explicit SamplingGuard(ThreadBinding& thread)
        : thread_(thread), nested_(thread.sampling.load(std::memory_order_relaxed)) {
        thread_.sampling.store(true, std::memory_order_relaxed);
        compiler_fence();
    }
    SamplingGuard(const SamplingGuard&) = delete;
    SamplingGuard& operator=(const SamplingGuard&) = delete;
    ~SamplingGuard() { thread_.sampling.store(nested_, std::memory_order_release); }

private:
    ThreadBinding& thread_;
    bool nested_;
};

/// These take the lock, and throw Error.
void bind_caller(cpc_t* cpc, cpc_set_t* set, bool inheritable);
void bind_remote(cpc_t* cpc, cpc_set_t* set, const Target& target);

/// With the lock held. Does nothing to a set that is not bound.
void unbind(cpc_set& set);

/// Empty unless the calling thread's set is to be inherited.
std::optional<InheritedSet> set_to_inherit();
/// In a new thread. A failure is kept for when the thread uses the set.
void inherit(const InheritedSet& inherited) noexcept;

}  // namespace cpc::bind
