// What a cgroup's path says of whose work is in it. docs/keys.md lists the forms.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace cpc {

/// The parts of a path that name a workload. They are views of the path.
struct CgroupForm {
    struct Part {
        std::string_view name;  ///< as the path spells it; empty if the path has no such part
        std::size_t end = 0;    ///< the length of the path of the cgroup that has this name

        explicit operator bool() const { return !name.empty(); }
    };

    Part unit, container, pod, job, vm;
    /// What made the container, such as "docker". Empty if the path does not say.
    std::string_view runtime;
    /// The uid in user-UID.slice.
    Part login;

    /// Whether the path is within some workload, so that nothing further down can be a pod or a machine.
    bool is_claimed() const { return unit || container || pod || job || vm; }
    /// Whether the container is below a unit, whose owner was free to choose its id.
    bool is_nested() const { return container && !pod && unit && unit.end < container.end; }

    /// With dashes, as the Kubernetes API has it.
    std::string pod_uid() const;
};

/// Reads `path` from the byte `root` on. The outermost match wins, since a tenant can make any path below
/// their own cgroup.
CgroupForm form_of(std::string_view path, std::size_t root = 0);

/// The `root` for form_of: the length of `node` if the path is within that cgroup, else 0.
std::size_t root_within(std::string_view path, std::string_view node);

/// Replaces each \xNN, which systemd writes for a dash that is no separator and for unusual bytes.
std::string systemd_unescaped(std::string_view name);

bool is_pod_uid(std::string_view text);
bool is_lower_hex(std::string_view text);

}  // namespace cpc
