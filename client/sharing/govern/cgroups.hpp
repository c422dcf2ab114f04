// The files of cgroup v2 that the governor reads and writes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/units.hpp"

namespace cpc::client::govern {

struct Weight {
    /// The inode of cpu.weight, which changes if the cgroup is removed and created again.
    std::uint64_t file = 0;
    int value = 0;

    bool operator==(const Weight&) const = default;
};

struct CgroupReading {
    Weight weight;
    /// From cpu.pressure: how long the cgroup has been runnable while something else had the CPU.
    Duration waited{};
    /// From cpu.max, in CPUs.
    std::optional<double> quota;
    /// The periods of cpu.max in which the cgroup was runnable, and those in which it was throttled.
    std::uint64_t periods = 0;
    std::uint64_t throttled_periods = 0;
};

class Cgroups {
public:
    explicit Cgroups(std::string root) : root_(std::move(root)) {}
    /// This machine's cgroups. Throws Error unless the whole hierarchy is mounted.
    static Cgroups mounted();

    /// Throws Error unless the kernel offers weights and pressure here.
    void require_features() const;

    /// Throws an Error that says why the cgroup cannot be governed at present.
    CgroupReading read(const std::string& cgroup) const;
    /// False, with nothing written, if the cgroup has gone or its weight is no longer `expected`.
    bool replace_weight(const std::string& cgroup, Weight expected, int value) const;

private:
    std::string root_;
};

}  // namespace cpc::client::govern
