// The files of cgroup v2 that the governor reads and writes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/units.hpp"

namespace cpc::client::govern {

struct Weight {
    /// The inode of cpu.weight. A cgroup that is made anew under the same name has another.
    std::uint64_t file = 0;
    int value = 0;

    bool operator==(const Weight&) const = default;
};

struct CgroupReading {
    Weight weight;
    /// How long it has had work while something else had the CPU.
    Duration waited{};
    /// From cpu.max, in CPUs.
    std::optional<double> quota;
    /// The periods of cpu.max in which it has had work, and those in which it ran out of time.
    std::uint64_t periods = 0;
    std::uint64_t throttled_periods = 0;
};

class Cgroups {
public:
    explicit Cgroups(std::string root) : root_(std::move(root)) {}
    /// This machine's. Throws Error unless its whole hierarchy is mounted.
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
