#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "bpf/records.h"

namespace cpc {

/// What the hook knows of cgroups; see bpf/cgroups.h. Tests put a made-up kernel behind it.
class HookCgroups {
public:
    virtual ~HookCgroups() = default;

    virtual cpc_control& control() const = 0;
    /// Empty if the kernel has freed the cgroup.
    virtual std::optional<cpc_cgroup> find_cgroup(const cpc_cgroup_ref& cgroup) = 0;
    /// The numbers of the removals that are in the log, in no order.
    virtual std::vector<std::uint64_t> logged_removals() const = 0;
    virtual std::optional<cpc_cgroup> removal(std::uint64_t number) const = 0;
    virtual void forget_removal(std::uint64_t number) = 0;
};

}  // namespace cpc
