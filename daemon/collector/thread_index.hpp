#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>

#include "collector/hook.hpp"
#include "ledger/snapshot.hpp"

namespace cpc {

/// Finds a thread's open record by its tid. It is kept here so that a fork costs the hook nothing more.
class ThreadIndex {
public:
    explicit ThreadIndex(const Hook& hook) : hook_(hook) {}

    /// For every reading of every cut.
    void note(const ThreadReading& reading);
    /// Without a namespace, `tid` is in the daemon's.
    std::optional<std::uint32_t> find(std::optional<std::uint32_t> pid_namespace, Tid tid);

private:
    bool holds(std::uint32_t slot, std::optional<std::uint32_t> pid_namespace, Tid tid) const;
    std::optional<std::uint32_t> find_among_changed(std::optional<std::uint32_t> pid_namespace,
                                                    Tid tid) const;

    const Hook& hook_;
    /// Only hints: an exec can change a tid. A local tid has a key of its own only where it differs.
    std::unordered_map<std::uint64_t, std::uint32_t> slots_;
};

}  // namespace cpc
