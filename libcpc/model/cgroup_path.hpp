// Work whose cgroup has been folded away stays below an ancestor, in a made-up child named "(other)". So sums
// by depth, filters on a subtree and shares by cgroup need no rule for it.
#pragma once

#include <string>
#include <string_view>

namespace cpc {

inline constexpr std::string_view folded_leaf = "/(other)";

/// The kernel allows any depth, though it shows no longer path than this itself.
inline constexpr std::size_t longest_plain_path = 4095;

/// How many cgroups have a series of their own in the exporter's default output.
inline constexpr std::size_t exported_cgroups = 500;

inline std::string folded_below(std::string_view ancestor) {
    return std::string(ancestor == "/" ? "" : ancestor).append(folded_leaf);
}

inline bool is_folded(std::string_view path) {
    return path.ends_with(folded_leaf);
}

/// The root is its own parent.
inline std::string_view parent_of(std::string_view path) {
    const std::size_t slash = path.rfind('/');
    return slash == 0 || slash == std::string_view::npos ? "/" : path.substr(0, slash);
}

/// Whether `path` is `ancestor` or below it.
inline bool is_within(std::string_view path, std::string_view ancestor) {
    return ancestor == "/" ||
           (path.starts_with(ancestor) && (path.size() == ancestor.size() || path[ancestor.size()] == '/'));
}

}  // namespace cpc
