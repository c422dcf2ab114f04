#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/units.hpp"

namespace cpc::client {

/// What was typed, by option name. A reader is empty for an option that was not given, and throws an Error
/// that names the option for a value that is wrong.
struct Arguments {
    std::map<std::string, std::string> values;
    std::vector<std::string> operands;

    bool has(const std::string& option) const { return values.contains(option); }
    std::optional<std::string> text(const std::string& option) const;
    std::optional<std::int64_t> integer(const std::string& option, std::int64_t least,
                                        std::int64_t most) const;
    /// Longer than zero.
    std::optional<Duration> duration(const std::string& option) const;
    std::optional<WallTime> time(const std::string& option, WallTime now) const;
    /// A uid, or the name of a user.
    std::optional<std::int64_t> user(const std::string& option) const;

    /// Throws if `option` was given without `needed`.
    void require_with(const std::string& option, const std::string& needed) const;
};

}  // namespace cpc::client
