#pragma once

#include <cstdint>
#include <random>
#include <vector>

#include "store/space.hpp"

namespace cpc {

/// Deletes the workloads and strings that no row refers to, by marking and sweeping in small steps. Rollups
/// may be appended between the steps, but not merged.
class NameSweep {
public:
    NameSweep(Database& database, Space& space);

    /// Does one step. False once the sweep has finished.
    bool step();
    std::int64_t rows_read() const { return rows_read_; }

private:
    enum class Table { workload, string };

    std::vector<bool>::reference used(Table table, std::int64_t id);
    bool mark();
    bool sweep(Table table, std::int64_t& swept);

    Database& database_;
    Space& space_;
    /// By a hash of the id, so that memory is bounded. An unused id that shares its bit is left for a later
    /// sweep, which has another hash.
    std::vector<bool> used_;
    std::uint64_t multiplier_ = std::mt19937_64(std::random_device()())() | 1;
    std::int64_t marked_rollup_ = 0;
    std::int64_t swept_workload_ = 0;
    std::int64_t swept_text_ = 0;
    std::int64_t rows_read_ = 0;
};

}  // namespace cpc
