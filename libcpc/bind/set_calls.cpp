#include "base/text.hpp"
#include "bind/thread_binding.hpp"
#include "pmu/trial.hpp"

using namespace cpc;
using namespace cpc::bind;

namespace {

void check_machine(cpc_t* cpc, const Request& request) {
    const std::string operation = "count " + quote(request.name);
    if (request.picnum && *request.picnum >= cpc_npic(cpc)) {
        throw Refusal(CPC_INVALID_PICNUM,
                      Error(operation, "picnum must be below " + std::to_string(cpc_npic(cpc)), EINVAL));
    }
    // Permission and free counters are checked later, by the bind.
    if (request.event.hardware) {
        const Trial trial = try_events({request.event})[0];
        if (trial.result == Trial::unsupported || trial.result == Trial::implausible) {
            throw Refusal(
                CPC_INVALID_EVENT,
                Error::relayed(Error(operation, trial.reason, 0, "See `cpc events`.").what(), EINVAL));
        }
    }
}

void check_room(const cpc_set& set, const Request& request) {
    const std::string operation = "add " + quote(request.name);
    if (!set.binding.expired()) {
        throw Error(operation, "the set is bound", EINVAL, "Unbind it first.");
    }
    if (set.requests.size() == max_requests) {
        throw Refusal(CPC_RESOURCE_UNAVAIL,
                      Error(operation, "a set holds " + std::to_string(max_requests) + " requests", EINVAL));
    }
}

}  // namespace

cpc_set& cpc::bind::owned_set(cpc_t* cpc, cpc_set_t* set) {
    if (!cpc->sets.contains(set)) {
        throw Error("use the set", "it is not one of this handle's", EINVAL);
    }
    return *set;
}

cpc_t* cpc_open(int version) {
    cpc_t* cpc = nullptr;
    try {
        if (version == CPC_VER_CURRENT) {
            // The lock's first use can fail, so it happens here, where failure can be reported.
            const auto lock = lock_library();
            cpc = new cpc_handle;
        } else {
            errno = EINVAL;
        }
    } catch (const std::exception& failure) {
        errno = errno_of(failure);
    }
    return cpc;
}

int cpc_close(cpc_t* cpc) {
    return guarded(cpc, __func__, [&] {
        const auto lock = lock_library();
        for (const auto& [address, set] : cpc->sets) {
            unbind(*set);
        }
        delete cpc;
    });
}

int cpc_seterrhndlr(cpc_t* cpc, cpc_errhndlr_t* handler) {
    return guarded(cpc, __func__, [&] { cpc->handler = handler; });
}

cpc_set_t* cpc_set_create(cpc_t* cpc) {
    cpc_set_t* made = nullptr;
    guarded(cpc, __func__, [&] {
        const auto lock = lock_library();
        made = adopt(cpc->sets, std::make_unique<cpc_set>());
    });
    return made;
}

int cpc_set_destroy(cpc_t* cpc, cpc_set_t* set) {
    return guarded(cpc, __func__, [&] {
        const auto lock = lock_library();
        unbind(owned_set(cpc, set));
        cpc->sets.erase(set);
    });
}

int cpc_set_add_request(cpc_t* cpc, cpc_set_t* set, const char* event, uint64_t preset, uint_t flags,
                        uint_t nattrs, const cpc_attr_t* attrs) {
    int index = -1;
    guarded(cpc, __func__, [&] {
        throw_if(event == nullptr || (nattrs > 0 && attrs == nullptr) ? null_argument : Fault{});
        Request request = make_request(event, preset, flags, {attrs, nattrs});
        check_machine(cpc, request);
        const auto lock = lock_library();
        check_room(owned_set(cpc, set), request);
        set->requests.push_back(std::move(request));
        index = static_cast<int>(set->requests.size()) - 1;
    });
    return index;
}

void cpc_walk_requests(cpc_t* cpc, cpc_set_t* set, void* arg,
                       void (*action)(void*, int, const char*, uint64_t, uint_t, int, const cpc_attr_t*)) {
    guarded(cpc, __func__, [&] {
        throw_if(action == nullptr ? null_argument : Fault{});
        auto lock = lock_library();
        const std::size_t size = owned_set(cpc, set).requests.size();
        lock.unlock();
        for (std::size_t i = 0; i < size; ++i) {
            Request& request = set->requests[i];
            std::vector<cpc_attr_t> attributes;
            for (auto& [name, value] : request.attributes) {
                attributes.push_back({name.data(), value});
            }
            action(arg, static_cast<int>(i), request.name.c_str(), request.preset, request.flags,
                   static_cast<int>(attributes.size()), attributes.data());
        }
    });
}
