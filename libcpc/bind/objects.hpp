// What the public header's opaque types stand for.
#pragma once

#include <libcpc.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "base/file.hpp"
#include "bind/counters.hpp"

namespace cpc::bind {

struct SetBinding;
struct RemoteBinding;

/// The library's one lock, which guards the handles' objects and all bindings. It is held across fork, and
/// never while counters are opened or the caller's code runs. Samples do not take it.
std::unique_lock<std::mutex> lock_library();

/// Objects by address, so that a pointer from the caller can be checked before it is followed.
template <class T>
using Owned = std::unordered_map<const T*, std::unique_ptr<T>>;

template <class T>
T* adopt(Owned<T>& owner, std::unique_ptr<T> object) {
    T* address = object.get();
    owner.emplace(address, std::move(object));
    return address;
}

/// Call with the lock held. Throws Error for a set that the handle does not own.
cpc_set& owned_set(cpc_t* cpc, cpc_set_t* set);

}  // namespace cpc::bind

struct cpc_set {
    cpc::bind::Requests requests;
    /// Alive while the set is bound.
    std::weak_ptr<cpc::bind::SetBinding> binding;
    /// Non-null while the set counts a CPU or a captured thread.
    cpc::bind::RemoteBinding* remote = nullptr;
};

struct cpc_buf {
    std::size_t size = 0;
    cpc::bind::Reading reading;
};

struct cpc_handle {
    std::atomic<cpc_errhndlr_t*> handler = nullptr;
    /// The cached result of cpc_npic, or 0.
    std::atomic<unsigned> npic = 0;
    /// The connection to the daemon, kept between binds because a new one must wait for a new thread page.
    std::shared_ptr<void> connection;
    /// Counts calls of cpc_terminate. Shared with each pctx_t through which a set was bound.
    const std::shared_ptr<std::atomic<unsigned>> terminations = std::make_shared<std::atomic<unsigned>>(0);
    cpc::bind::Owned<cpc_set> sets;
    cpc::bind::Owned<cpc_buf> buffers;
};
