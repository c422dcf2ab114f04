#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/units.hpp"

namespace cpc::client {

/// What was typed, by option name. Each getter returns nothing for an option that was not given. For a wrong
/// value it throws an Error that names the option.
struct Arguments {
    std::map<std::string, std::string> values;
    std::map<std::string, std::vector<std::string>> repeated;
    std::vector<std::string> operands;

    bool has(const std::string& option) const { return values.contains(option); }
    std::optional<std::string> text(const std::string& option) const;
    std::optional<std::int64_t> integer(const std::string& option, std::int64_t least,
                                        std::int64_t most) const;
    /// Refuses a duration of zero.
    std::optional<Duration> duration(const std::string& option) const;
    std::optional<WallTime> time(const std::string& option, WallTime now) const;
    /// Every value of an option that repeats. A list has instead one value, with commas between its words.
    std::vector<std::string> all(const std::string& option) const;

    /// What `parse` makes of the value.
    template <class Parse>
    auto parsed(const std::string& option, Parse parse) const -> std::optional<decltype(parse(option))> {
        if (!has(option)) {
            return std::nullopt;
        }
        try {
            return std::make_optional(parse(values.at(option)));
        } catch (const Error& error) {
            throw error.within(option);
        }
    }

    /// Throws if `option` was given without `needed`.
    void require_with(const std::string& option, const std::string& needed) const;
};

/// Reads a uid, or the name of a user. Throws Error.
std::int64_t parse_user(const std::string& typed);

}  // namespace cpc::client
