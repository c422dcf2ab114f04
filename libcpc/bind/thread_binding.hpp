// Which thread or CPU each set is bound to.
//
// A thread's own set is in its ThreadBinding, which only that thread fills. Any thread may unbind the set
// while the owner samples without a lock. So the owner sets `sampling` and then reads `set`. The other thread
// clears `set`, runs membarrier, and then reads `sampling`. If the owner is sampling, its counters stay open
// until it next binds or exits.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "bind/bound_counters.hpp"
#include "bind/objects.hpp"
#include "pmu/cpu_pin.hpp"

namespace cpc::bind {

/// State that a set's threads share from bind to unbind.
struct SetBinding {
    /// Null once the set is unbound.
    cpc_set* set = nullptr;
    /// Valid while `set` is.
    cpc_t* handle = nullptr;
    Requests requests;
};

/// The set and presets that a thread passes to the threads that it starts.
struct InheritedSet {
    std::shared_ptr<SetBinding> binding;
    Counts presets{};
};

struct ThreadBinding {
    std::atomic<cpc_set*> set = nullptr;
    std::atomic<bool> sampling = false;
    /// Empty if the thread inherited a set that could not be opened. `failure` then says why.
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
    /// 0 for a CPU.
    pid_t tid = 0;
};

/// Null until the thread first binds. Initial-exec TLS needs no function call, so it is quick and
/// signal-safe.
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

/// Both take the library's lock, and throw Error.
void bind_caller(cpc_t* cpc, cpc_set_t* set, bool inheritable);
void bind_remote(cpc_t* cpc, cpc_set_t* set, const Target& target);

/// Call with the lock held. Does nothing to a set that is not bound.
void unbind(cpc_set& set);

/// Empty unless the calling thread's set is to be inherited.
std::optional<InheritedSet> set_to_inherit();
/// Binds the set in a new thread. A failure is reported when the thread first uses the set.
void inherit(const InheritedSet& inherited) noexcept;

}  // namespace cpc::bind
