// Labels are attached to subjects. A subject is a cgroup's path, or else a pod or a container of a pod, whose
// paths an unprivileged client cannot know.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace cpc {

/// How far below the root a path may be labelled.
inline constexpr std::size_t deepest_labelled = 32;

/// These three check their argument, and throw Error with the code EINVAL.
std::string cgroup_subject(std::string_view path);
std::string pod_subject(std::string_view uid);
/// Only the first 12 digits count, since the kubelet cuts long names of log files short.
std::string container_subject(std::string_view id);

inline bool is_cgroup_subject(std::string_view subject) {
    return subject.starts_with('/');
}

struct RankedSubject {
    std::string subject;
    std::size_t rank;  ///< see Label
};

/// All the subjects whose labels cover a cgroup, the lowest rank first. `node` is the setting node-cgroup.
std::vector<RankedSubject> subjects_of(std::string_view path, std::string_view node);

}  // namespace cpc
