#include <fcntl.h>

#include "bind/inheritance.hpp"
#include "bind/process_context.hpp"
#include "bind/thread_binding.hpp"

using namespace cpc;
using namespace cpc::bind;

namespace {

void check_flags(unsigned flags, unsigned allowed) {
    if ((flags & ~allowed) != 0) {
        throw Error("bind the set", "the flags have bits that this call does not take", EINVAL);
    }
}

void check_cpu(int id) {
    const std::vector<CpuInfo> cpus = read_topology();
    const std::string operation = "bind CPU " + std::to_string(id);
    if (static_cast<std::size_t>(id) >= cpus.size()) {
        throw Error(operation, "there is no such CPU", EINVAL);
    }
    if (!cpus[id].online) {
        throw Error(operation, "it is offline", ENOSYS);
    }
}

/// Calls `action` with the BoundCounters of `set`, or of the calling thread's set if `set` is null.
template <class Action>
[[gnu::always_inline]] inline Fault with_bound(cpc_set_t* set, Action action) {
    if (ThreadBinding* thread = own_binding) {
        const SamplingGuard guard(*thread);
        const cpc_set* own = thread->set.load(std::memory_order_relaxed);
        if (own != nullptr && (own == set || set == nullptr)) {
            return thread->bound ? action(*thread->bound)
                                 : Fault{thread->failure_code, thread->failure.c_str()};
        }
    }
    if (set == nullptr) {
        return {EINVAL, "cannot use the thread's set: it has none (EINVAL). Call cpc_bind_curlwp first."};
    }
    if (set->remote == nullptr) {
        return {EINVAL, "cannot use the set: it is not bound, or only to other threads (EINVAL)."};
    }
    return action(set->remote->bound);
}

int finish(cpc_t* cpc, const char* function, Fault fault) {
    return fault ? report(cpc, function, fault) : 0;
}

}  // namespace

int cpc_bind_curlwp(cpc_t* cpc, cpc_set_t* set, uint_t flags) {
    return guarded(cpc, __func__, [&] {
        check_flags(flags, CPC_BIND_LWP_INHERIT);
        if (flags != 0) {
            require_inheritance();
        }
        bind_caller(cpc, set, flags != 0);
    });
}

int cpc_bind_pctx(cpc_t* cpc, pctx_t* pctx, id_t id, cpc_set_t* set, uint_t flags) {
    return guarded(cpc, __func__, [&] {
        check_flags(flags, 0);
        throw_if(pctx == nullptr ? null_argument : Fault{});
        if (faccessat(pctx->folder.get(), ("task/" + std::to_string(id)).c_str(), F_OK, 0) != 0) {
            throw Error("bind thread " + std::to_string(id),
                        "process " + std::to_string(pctx->pid) + " has no such thread", ESRCH);
        }
        bind_remote(cpc, set, {.tid = static_cast<pid_t>(id)});
        const auto lock = lock_library();
        pctx->terminations.try_emplace(cpc->terminations, cpc->terminations->load());
    });
}

void cpc_terminate(cpc_t* cpc) {
    if (cpc != nullptr) {
        ++*cpc->terminations;
    }
}

int cpc_bind_cpu(cpc_t* cpc, processorid_t id, cpc_set_t* set, uint_t flags) {
    return guarded(cpc, __func__, [&] {
        check_flags(flags, 0);
        check_cpu(id);
        bind_remote(cpc, set, {.cpu = id});
    });
}

int cpc_unbind(cpc_t* cpc, cpc_set_t* set) {
    return guarded(cpc, __func__, [&] {
        const auto lock = lock_library();
        if (owned_set(cpc, set).binding.expired()) {
            throw Error("unbind the set", "it is not bound", EINVAL);
        }
        unbind(*set);
    });
}

int cpc_set_sample(cpc_t* cpc, cpc_set_t* set, cpc_buf_t* buf) {
    if (set == nullptr || buf == nullptr) {
        return report(cpc, __func__, null_argument);
    }
    return finish(cpc, __func__, with_bound(set, [buf](BoundCounters& bound) {
                      constexpr Fault wrong_size{
                          EINVAL,
                          "cannot sample the set: the buffer is of another size (EINVAL). "
                          "Create it after the set's last request."};
                      return buf->size == bound.size() ? bound.sample(buf->reading) : wrong_size;
                  }));
}

int cpc_set_restart(cpc_t* cpc, cpc_set_t* set) {
    return finish(cpc, __func__, set == nullptr ? null_argument : with_bound(set, [](BoundCounters& bound) {
                      return bound.restart();
                  }));
}

int cpc_request_preset(cpc_t* cpc, int index, uint64_t preset) {
    return finish(cpc, __func__,
                  with_bound(nullptr, [&](BoundCounters& bound) { return bound.set_preset(index, preset); }));
}

int cpc_enable(cpc_t* cpc) {
    return finish(cpc, __func__,
                  with_bound(nullptr, [](BoundCounters& bound) { return bound.set_enabled(true); }));
}

int cpc_disable(cpc_t* cpc) {
    return finish(cpc, __func__,
                  with_bound(nullptr, [](BoundCounters& bound) { return bound.set_enabled(false); }));
}

const char* cpc_set_source(cpc_t* cpc, cpc_set_t* set) {
    const char* source = nullptr;
    const auto ask = [&](BoundCounters& bound) {
        source = bound.counters().source();
        return Fault{};
    };
    finish(cpc, __func__, set == nullptr ? null_argument : with_bound(set, ask));
    return source;
}
