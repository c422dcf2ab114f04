// Who is bound to what.
//
// A thread's own set is in its Seat, which only that thread fills. Any thread may unbind the set, while the
// owner samples without a lock. So the owner marks a Visit and then looks at `set`; the other thread clears
// `set`, has the kernel put a barrier into every running thread, and then looks for a visit. If there is one,
// the counters stay until the owner next binds or exits.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "bind/objects.hpp"
#include "bind/pin.hpp"
#include "bind/tally.hpp"

namespace cpc::bind {

/// One spell of a set's being bound, held by each thread that has the set or is about to inherit it.
struct Binding {
    /// Null once it is unbound.
    cpc_set* set = nullptr;
    /// Valid while `set` is.
    cpc_t* handle = nullptr;
    Requests requests;
};

/// What a thread passes to those that it starts.
struct Legacy {
    std::shared_ptr<Binding> binding;
    Counts presets{};
};

struct Seat {
    std::atomic<cpc_set*> set = nullptr;
    std::atomic<bool> visited = false;
    /// Empty where the thread inherited a set that could not be opened. `failure` then says why.
    std::optional<Tally> tally;
    int failure_code = 0;
    std::string failure;
    Counts inherited_presets{};

    std::shared_ptr<Binding> binding;
    bool bequeaths = false;
    std::weak_ptr<Pin> pin;
};

/// A set that counts a CPU or a captured thread.
struct Remote {
    std::shared_ptr<Binding> binding;
    std::shared_ptr<Pin> pin;
    Tally tally;
};

/// Null until the thread first binds. This model of TLS takes no call, so it is quick and safe in a handler.
#ifndef CPC_NO_STATIC_TLS
[[gnu::tls_model("initial-exec")]]
#endif
extern constinit thread_local Seat* own_seat;

/// Keeps other threads from freeing the calling thread's counters.
class Visit {
public:
    explicit Visit(Seat& seat) : seat_(seat), nested_(seat.visited.load(std::memory_order_relaxed)) {
        seat_.visited.store(true, std::memory_order_relaxed);
        compiler_fence();
    }
    Visit(const Visit&) = delete;
    Visit& operator=(const Visit&) = delete;
    ~Visit() { seat_.visited.store(nested_, std::memory_order_release); }

private:
    Seat& seat_;
    bool nested_;
};

/// These take the lock, and throw Error.
void bind_caller(cpc_t* cpc, cpc_set_t* set, bool bequeaths);
void bind_remote(cpc_t* cpc, cpc_set_t* set, const Target& target);

/// With the lock held. Does nothing to a set that is not bound.
void unbind(cpc_set& set);

/// Empty unless the calling thread's set is to be inherited.
std::optional<Legacy> legacy_of_caller();
/// In a new thread. A failure is kept for when the thread uses the set.
void inherit(const Legacy& legacy) noexcept;

}  // namespace cpc::bind
