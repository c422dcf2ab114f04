#pragma once

#include <cstdint>

#include "base/count.hpp"
#include "base/ids.hpp"

namespace cpc {

/// A checksum of rows in any order. It is stored, so its arithmetic is part of the database's format.
struct Checksum {
    std::uint32_t value = 0;

    /// `digest` is that of the row's counts. `key` says whose they are.
    void add(std::uint64_t key, std::uint64_t digest) {
        value += static_cast<std::uint32_t>(scrambled(scrambled(key) + digest));
    }
    void add(Cpu cpu, bool idle, std::uint64_t digest) {
        add(2 * std::uint64_t{raw(cpu)} + (idle ? 1 : 0), digest);
    }

    /// What one count adds to its row's digest.
    static std::uint64_t of_count(std::size_t position, Count count) {
        return (static_cast<std::uint64_t>(count) + static_cast<std::uint64_t>(count >> 64) + 1) *
               ((2 * position + 1) * odd);
    }

    bool operator==(const Checksum&) const = default;

private:
    static constexpr std::uint64_t odd = 0x9e3779b97f4a7c15;

    static std::uint64_t scrambled(std::uint64_t bits) {
        bits = (bits ^ bits >> 32) * odd + 1;
        bits = (bits ^ bits >> 29) * odd;
        return bits ^ bits >> 32;
    }
};

/// Those of one rollup's rows, by table.
struct Checksums {
    Checksum tasks, workloads, users, cores, unattributed;
};

}  // namespace cpc
