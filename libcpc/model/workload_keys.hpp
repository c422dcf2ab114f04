// The keys that say whose a cgroup is. Each comes from the labels of the work or else from its path, and only
// this module decides how.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "model/cgroup_form.hpp"
#include "model/labels.hpp"

namespace cpc {

/// `container_in` is the unit of a nested container. It keeps that container apart from any whose id it has.
enum class WorkloadKey { unit, container, container_in, pod, kubernetes_namespace, job, vm };

/// By WorkloadKey.
inline constexpr std::array<std::string_view, 7> workload_key_names = {
    "unit", "container", "container_in", "pod", "namespace", "job", "vm"};

/// Begins the name of a dimension that is a label.
inline constexpr std::string_view label_prefix = "label:";

/// The internal label that says that a fold has noted each key which it gave up. Without it, the work in a
/// cgroup "(other)" may have had any key.
inline constexpr std::string_view accounted_label = ":accounted";

/// Where some work was done.
struct Place {
    std::string_view path;
    std::string_view labels;  ///< packed
    std::size_t root = 0;     ///< as for form_of

    static Place of(const Work& work) {
        return {view_of(work.cgroup), view_of(work.labels), work.cgroup_root};
    }

    /// These two are empty where the work has no such key, and `lost_value` where it may have had one.
    std::string key(WorkloadKey which) const;
    std::string label(std::string_view name) const;

    /// Whether the work may have had labels that it has no longer.
    bool has_lost_labels() const;
    /// Whether the work's uid is a container's, which need not be the host's user of that number.
    bool has_container_uids() const;

    /// The labels that the work takes with it into "(other)" below `ancestor`. They keep all its keys but the
    /// pod, container and job, of which there are about as many as cgroups.
    Labels folded_below(std::string_view ancestor) const;
};

/// What a unit is called once a fold has given up its number or instance: "session-(other).scope". A name
/// without one becomes `lost_value`.
std::string folded_unit(std::string_view name);
/// Whether `value` is such a name, and some unit that was folded into it could match `pattern`.
bool may_hide_unit(std::string_view value, std::string_view pattern);

/// Whether the name of a dimension is that of a label or a WorkloadKey.
bool is_workload_key(std::string_view name);

/// The name of the internal label that holds a key in place of the path. An empty value there is null.
std::string internal_label_for(WorkloadKey key);

}  // namespace cpc
