// The labels of some work, packed into one string that many rows can share and that cpc.db stores as it is.
// Each label is "RANK KEY=VALUE" and a NUL, in the order of the keys.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "model/work.hpp"

namespace cpc {

inline constexpr std::size_t longest_label_key = 128;
inline constexpr std::size_t longest_label_value = 256;

/// The value of a key that a fold has given up.
inline constexpr std::string_view lost_value = "(other)";

struct Label {
    std::string value;
    /// How far down the tree of cgroups it was attached. Of two labels with one key, the higher rank holds.
    std::size_t rank = 0;
};

using Labels = std::map<std::string, Label, std::less<>>;

/// The rank of a label on the cgroup at `level`, where the root is 0. A label that was given for the path
/// outranks one that was given for the pod or container of that path.
constexpr std::size_t label_rank(std::size_t level, bool by_path) {
    return 2 * level + (by_path ? 1 : 0);
}

/// Null if there are none.
SharedText pack_labels(const Labels& labels);
Labels unpack_labels(std::string_view packed);
std::optional<std::string_view> find_label(std::string_view packed, std::string_view key);

/// Whether the key is one that the daemon notes for itself, which no client can set.
inline bool is_internal_label(std::string_view key) {
    return key.starts_with(':');
}

/// These two throw Error, with the code EINVAL.
void check_label_key(std::string_view key);
void check_label_value(std::string_view key, std::string_view value);

}  // namespace cpc
