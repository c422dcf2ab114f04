#include "store/stored_books.hpp"

#include <fmt/core.h>

namespace cpc {
namespace {

Error unbalanced(const Rollup& rollup) {
    return {"read the database", fmt::format("the books of rollup {} do not balance", rollup.id), damaged};
}

}  // namespace

bool agree(const Counts& one, const Counts& other) {
    for (std::size_t column = 0; column < std::max(one.values.size(), other.values.size()); ++column) {
        if (one[column] != other[column] && ((one.marks.missed | other.marks.missed) >> column & 1) == 0) {
            return false;
        }
    }
    return true;
}

std::optional<Counts> majority(const Counts& users, const Counts& workloads, const Counts& attributed) {
    if (agree(users, workloads) || agree(users, attributed)) {
        return users;
    }
    return agree(workloads, attributed) ? std::optional(workloads) : std::nullopt;
}

StoredBooks::StoredBooks(Database& database, Catalog& catalog)
    : cores_(database),
      users_(database, catalog, Detail::user),
      workloads_(database, catalog, Detail::command),
      tasks_(database, catalog, Detail::thread) {}

Counts StoredBooks::work(const Rollup& rollup, const Projection& projection, Detail detail) {
    Counts sum;
    UsageReader& reader = detail == Detail::user ? users_ : detail < Detail::process ? workloads_ : tasks_;
    reader.read(rollup, projection, [&](const Usage& usage) {
        // What is left of a workload wraps around if its tasks have more than it has.
        if (usage.counts[cpu_time_column] >> 127 != 0) {
            throw unbalanced(rollup);
        }
        sum += usage.counts;
    });
    return sum;
}

Counts StoredBooks::attributed(const Rollup& rollup, const Projection& projection) {
    CoreUsage all;
    cores_.cores(rollup, projection,
                 [&](Cpu, bool idle, const Counts& counts) { (idle ? all.idle : all.total) += counts; });
    if (all.total[cpu_time_column] + all.idle[cpu_time_column] != rollup.cpu_ns) {
        throw unbalanced(rollup);
    }
    cores_.unattributed(rollup, projection,
                        [&](Cpu, bool, const Counts& counts) { all.unattributed += counts; });
    all.total -= all.unattributed;
    return all.total;
}

bool StoredBooks::balance(const Rollup& rollup, const Projection& projection, Detail detail) {
    const Counts sum = work(rollup, projection, detail);
    const Counts of_cores = attributed(rollup, projection);
    if (agree(sum, of_cores)) {
        return true;
    }
    const Counts users = detail == Detail::user ? sum : work(rollup, projection, Detail::user);
    const Counts workloads = detail == Detail::cgroup || detail == Detail::command
                                 ? sum
                                 : work(rollup, projection, Detail::command);
    if (const auto truth = majority(users, workloads, of_cores); truth && !agree(sum, *truth)) {
        throw unbalanced(rollup);
    }
    return false;
}

}  // namespace cpc
