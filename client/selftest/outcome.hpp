#pragma once

#include <optional>
#include <string>
#include <vector>

#include "output/sheet.hpp"

namespace cpc::client::selftest {

struct Range {
    Count least = 0;
    Count most = 0;
};

/// What one source counted in one check. No text in it may name a host, a user or a path.
struct Outcome {
    std::string check;
    std::string core_kind;
    std::string source;
    Style style = Style::count;
    /// Empty for a figure that is only measured.
    std::optional<Range> expected;
    /// Empty if the check was skipped.
    std::optional<Count> counted;
    /// Why it was skipped, or why it failed although it is in the range.
    std::string reason;

    bool failed() const {
        return counted &&
               (!reason.empty() || (expected && (counted < expected->least || counted > expected->most)));
    }
    const char* result() const {
        return !counted ? "skipped" : failed() ? "failed" : expected ? "ok" : "measured";
    }
};

using Outcomes = std::vector<Outcome>;

}  // namespace cpc::client::selftest
