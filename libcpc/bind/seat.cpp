#include "bind/seat.hpp"

#include <linux/membarrier.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace cpc::bind {

constinit thread_local Seat* own_seat = nullptr;

namespace {

std::mutex library_mutex;

struct Registry {
    Owned<Seat> seats;
    Owned<Remote> remotes;
    pthread_key_t exit_hook{};
};

/// Never destroyed, since threads may outlive main.
Registry* registry = nullptr;

void vacate(Seat& seat) {
    seat.set = nullptr;
    if (seat.tally) {
        seat.tally->counters().silence();
    }
    seat.tally.reset();
    seat.binding.reset();
}

void forget_pin(const Seat& seat) {
    if (const auto pin = seat.pin.lock()) {
        pin->pass_to(Pin::nobody);
    }
}

void on_thread_exit(void* /*seat*/) {
    const Uncancelled uncancelled;
    const auto lock = lock_library();
    vacate(*own_seat);
    forget_pin(*own_seat);
    registry->seats.erase(std::exchange(own_seat, nullptr));
}

/// The descriptors are the parent's events, so they are closed and not stopped.
void on_fork_in_child() {
    const Uncancelled uncancelled;
    for (const auto& [address, seat] : registry->seats) {
        if (const auto pin = seat->pin.lock()) {
            pin->pass_to(address == own_seat ? gettid() : Pin::nobody);
        }
        if (seat->binding && seat->binding->set != nullptr) {
            std::exchange(seat->binding->set, nullptr)->binding.reset();
        }
    }
    for (const auto& [address, remote] : registry->remotes) {
        remote->binding->set->remote = nullptr;
    }
    own_seat = nullptr;
    pthread_setspecific(registry->exit_hook, nullptr);
    registry->seats.clear();
    registry->remotes.clear();
    library_mutex.unlock();
}

Seat& seat_of_caller() {
    if (own_seat == nullptr) {
        own_seat = adopt(registry->seats, std::make_unique<Seat>());
        pthread_setspecific(registry->exit_hook, own_seat);
    }
    return *own_seat;
}

bool barrier_in_all_threads() {
    return syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0 &&
           syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0;
}

/// The set's binding, made if need be. Several threads may bind one set, each for itself.
Legacy join_binding(cpc_t* cpc, cpc_set_t* address, const Target& target) {
    const auto lock = lock_library();
    cpc_set& set = owned_set(cpc, address);
    Legacy legacy{set.binding.lock()};
    check_bindable(set.requests);
    if (legacy.binding && (set.remote != nullptr || !target.is_caller())) {
        throw Error("bind the set", "it is bound already", EINVAL, "Unbind it first.");
    }
    if (!legacy.binding) {
        set.binding = legacy.binding = std::make_shared<Binding>(Binding{&set, cpc, set.requests});
    }
    for (std::size_t i = 0; i < set.requests.size(); ++i) {
        legacy.presets[i] = set.requests[i].preset;
    }
    return legacy;
}

/// Puts `tally`, which may be empty, in place of the calling thread's set.
Seat& take_seat(const Legacy& legacy, std::optional<Tally> tally, bool bequeaths) {
    Seat& seat = seat_of_caller();
    vacate(seat);
    if (legacy.binding->set != nullptr) {
        if (auto connection = tally ? tally->counters().connection() : nullptr) {
            legacy.binding->handle->connection = std::move(connection);
        }
        seat.tally = std::move(tally);
        seat.binding = legacy.binding;
        seat.bequeaths = bequeaths;
        seat.set = legacy.binding->set;
    }
    return seat;
}

[[noreturn]] void refuse_placement(Fault fault) {
    throw Refusal(CPC_RESOURCE_UNAVAIL, Error::relayed(fault.message, fault.code));
}

void count_caller(const Legacy& legacy, bool bequeaths) {
    Tally tally(legacy.binding->requests, legacy.presets, {});
    auto lock = lock_library();
    Seat& seat = take_seat(legacy, std::move(tally), bequeaths);
    // Counting starts last: an overflow may come at once, and none of the work above is the caller's.
    const Visit visit(seat);
    const bool is_bound = seat.set != nullptr;
    lock.unlock();
    if (const Fault fault = is_bound ? seat.tally->begin() : Fault{}) {
        lock.lock();
        vacate(seat);
        refuse_placement(fault);
    }
}

}  // namespace

std::unique_lock<std::mutex> lock_library() {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, [] {
        auto made = std::make_unique<Registry>();
        if (const int code = pthread_key_create(&made->exit_hook, on_thread_exit)) {
            throw Error("learn when threads exit", "", code);
        }
        registry = made.release();
        pthread_atfork([] { library_mutex.lock(); }, [] { library_mutex.unlock(); }, on_fork_in_child);
    });
    return std::unique_lock(library_mutex);
}

void bind_caller(cpc_t* cpc, cpc_set_t* set, bool bequeaths) {
    count_caller(join_binding(cpc, set, {}), bequeaths);
}

void bind_remote(cpc_t* cpc, cpc_set_t* set, const Target& target) {
    const Legacy legacy = join_binding(cpc, set, target);
    auto remote = std::make_unique<Remote>(
        Remote{legacy.binding, nullptr, Tally(legacy.binding->requests, legacy.presets, target)});
    auto lock = lock_library();
    if (target.cpu >= 0) {
        // One thread may bind several CPUs. It gets its own back when the last is unbound.
        Seat& seat = seat_of_caller();
        remote->pin = seat.pin.expired() ? std::make_shared<Pin>() : seat.pin.lock();
        seat.pin = remote->pin;
        remote->pin->move_to(target.cpu);
    }
    set->remote = adopt(registry->remotes, std::move(remote));
    lock.unlock();
    if (const Fault fault = set->remote->tally.begin()) {
        lock.lock();
        unbind(*set);
        refuse_placement(fault);
    }
}

void unbind(cpc_set& set) {
    const std::shared_ptr<Binding> binding = std::exchange(set.binding, {}).lock();
    if (!binding) {
        return;
    }
    binding->set = nullptr;
    if (Remote* remote = std::exchange(set.remote, nullptr)) {
        remote->tally.counters().silence();
        registry->remotes.erase(remote);
    }
    bool has_others = false;
    for (const auto& [address, seat] : registry->seats) {
        if (seat->binding == binding) {
            seat->set = nullptr;
            has_others |= address != own_seat;
        }
    }
    const bool all_see_it = !has_others || barrier_in_all_threads();
    for (const auto& [address, seat] : registry->seats) {
        if (seat->binding != binding) {
            continue;
        }
        if (!seat->visited && (all_see_it || address == own_seat)) {
            vacate(*seat);
        } else if (seat->tally) {
            seat->tally->counters().silence();
        }
    }
}

std::optional<Legacy> legacy_of_caller() {
    if (own_seat == nullptr || !own_seat->bequeaths) {
        return std::nullopt;
    }
    const auto lock = lock_library();
    const Seat& seat = *own_seat;
    if (seat.set == nullptr) {
        return std::nullopt;
    }
    return Legacy{seat.binding, seat.tally ? seat.tally->presets() : seat.inherited_presets};
}

void inherit(const Legacy& legacy) noexcept try {
    const Uncancelled uncancelled;
    try {
        count_caller(legacy, true);
    } catch (const std::exception& failure) {
        const auto lock = lock_library();
        Seat& seat = seat_of_caller();
        seat.failure_code = errno_of(failure);
        seat.failure = std::string("this thread did not inherit the set: ") + failure.what();
        seat.inherited_presets = legacy.presets;
        take_seat(legacy, std::nullopt, true);
    }
} catch (const std::bad_alloc&) {
    // The thread must run all the same. Its samples fail as those of a thread without a set.
}

}  // namespace cpc::bind
