#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "ledger/interval.hpp"

namespace cpc {

/// The first values of labels, which also cover work that was booked before they came.
class LateLabels {
public:
    /// How far back a first value reaches.
    static constexpr Duration reach = std::chrono::days(1);

    struct Value {
        std::string key;
        std::string value;
        /// It covers the work that ended after `since`, and is in a rollup up to `last_rollup` or in none
        /// yet.
        WallTime since = WallTime::min();
        std::int64_t last_rollup = INT64_MAX;
    };

    std::map<std::string, std::vector<Value>> by_subject;
    std::string node;  ///< the setting node-cgroup

    bool empty() const { return by_subject.empty(); }
    void add(const LateLabels& later);

    /// Whether any value is for a subject of that cgroup.
    bool concerns(std::string_view path) const;
    /// The `labels` of work in `path`, with the values that cover it. The same pointer if there are no new
    /// ones.
    SharedText cover(std::string_view path, const SharedText& labels, WallTime end = WallTime::max(),
                     std::int64_t rollup = 0) const;
    /// Covers the work and exits of an interval that has not been stored.
    void cover(Interval& interval) const;
};

}  // namespace cpc
