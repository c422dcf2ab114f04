#pragma once

#include <functional>

#include "store/columns.hpp"
#include "store/coverage.hpp"

namespace cpc {

/// Reads a rollup's rows by CPU. If they fail their checksum, it throws an Error with the code `damaged`
/// after it has visited them.
class CoreReader {
public:
    using Visit = std::function<void(Cpu, bool idle, const Counts&)>;

    explicit CoreReader(Database& database);

    /// Visits each CPU's busy time and its idle time.
    void cores(const Rollup& rollup, const Projection& projection, const Visit& visit);
    /// Visits the part of the busy time that is in no workload, for each CPU that has any.
    void unattributed(const Rollup& rollup, const Projection& projection, const Visit& visit);

private:
    Statement cores_;
    Statement unattributed_;
};

}  // namespace cpc
