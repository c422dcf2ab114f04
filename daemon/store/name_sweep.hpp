#pragma once

#include <cstdint>
#include <unordered_set>

#include "store/space.hpp"

namespace cpc {

/// Deletes the workloads and strings that no row refers to, by marking and sweeping in small steps. Rollups
/// may be appended between the steps, but not merged.
class NameSweep {
public:
    NameSweep(Database& database, Space& space) : database_(database), space_(space) {}

    /// Does one step. False once the sweep has finished.
    bool step();
    std::int64_t rows_read() const { return rows_read_; }

private:
    bool mark();
    bool sweep(const std::string& table, const std::unordered_set<std::int64_t>& used, std::int64_t& swept);

    Database& database_;
    Space& space_;
    std::unordered_set<std::int64_t> used_workloads_;
    std::unordered_set<std::int64_t> used_texts_;
    std::int64_t marked_rollup_ = 0;
    std::int64_t swept_workload_ = 0;
    std::int64_t swept_text_ = 0;
    std::int64_t rows_read_ = 0;
};

}  // namespace cpc
