#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>

#include "collector/hook.hpp"
#include "ledger/snapshot.hpp"

namespace cpc {

/// Finds a thread's open record by its tid. The daemon keeps this index, so that it adds no cost to a fork.
class ThreadIndex {
public:
    explicit ThreadIndex(const Hook& hook) : hook_(hook) {}

    /// Call it for every reading of every cut.
    void note(const ThreadReading& reading);
    /// Returns the slot. Without `pid_namespace`, `tid` is in the daemon's namespace.
    std::optional<std::uint32_t> find(std::optional<std::uint32_t> pid_namespace, Tid tid);

private:
    bool holds(std::uint32_t slot, std::optional<std::uint32_t> pid_namespace, Tid tid) const;
    std::optional<std::uint32_t> find_among_changed(std::optional<std::uint32_t> pid_namespace,
                                                    Tid tid) const;

    const Hook& hook_;
    /// Slots by namespace and tid. They are only hints, since an exec can change a tid. A thread is also
    /// listed under its local tid if that differs.
    std::unordered_map<std::uint64_t, std::uint32_t> slots_;
};

}  // namespace cpc
