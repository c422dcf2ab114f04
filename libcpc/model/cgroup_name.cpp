#include "model/cgroup_name.hpp"

#include <algorithm>

namespace cpc {
namespace {

std::string container_name(const Place& place, const CgroupForm& form) {
    const auto label = find_label(place.labels, "container");
    if (label) {
        return std::string(*label);
    }
    const std::string_view cgroup = place.path.substr(0, form.container.end);
    const bool monitor = cgroup.find("-conmon-", cgroup.rfind('/')) != std::string_view::npos;
    return std::string(monitor                ? "conmon"
                       : form.runtime.empty() ? "container"
                                              : form.runtime) +
           ' ' + without_long_id(systemd_unescaped(form.container.name));
}

std::string pod_name(const Place& place, const CgroupForm& form) {
    const auto name = find_label(place.labels, "pod");
    const auto space = find_label(place.labels, "namespace");
    return name && space ? std::string(*space) + '/' + std::string(*name)
                         : "pod " + std::string(name.value_or(form.pod.name.substr(0, 8)));
}

}  // namespace

std::string readable_cgroup(const Place& place,
                            const std::function<std::string(std::string_view)>& name_of_user) {
    const CgroupForm form = form_of(place.path, place.root);
    if (!form.is_claimed()) {
        return std::string(place.path);
    }
    // The outermost owner comes first: a user who may create cgroups could name them after anyone.
    std::string name = form.login ? name_of_user(form.login.name) + ": " : "";
    const auto with_rest = [&](std::size_t end) { return name + std::string(place.path.substr(end)); };
    if (form.pod) {
        name += pod_name(place, form) + (form.container ? ": " : "");
    } else if (form.is_nested() && !form.login) {
        name += systemd_unescaped(form.unit.name) + ": ";
    }
    if (form.container) {
        name += container_name(place, form);
    } else if (form.vm) {
        name += "vm " + systemd_unescaped(form.vm.name);
    } else if (form.job) {
        name += "job " + place.key(WorkloadKey::job);
    } else if (!form.pod) {
        // A user's own manager has a tree of slices and units too.
        const CgroupForm inner =
            form.login && form.unit.name.starts_with("user@") ? form_of(place.path, form.unit.end) : form;
        const CgroupForm::Part& unit = inner.unit ? inner.unit : form.unit;
        name += systemd_unescaped(unit.name);
        return with_rest(unit.end);
    }
    const auto end_of = [](const CgroupForm::Part& part) { return part ? part.end : 0; };
    return with_rest(std::max({end_of(form.pod), end_of(form.container), end_of(form.vm), end_of(form.job)}));
}

std::string without_long_id(const std::string& name) {
    return name.size() == 64 && is_lower_hex(name) ? name.substr(0, 12)
           : is_pod_uid(name)                      ? name.substr(0, 8)
                                                   : name;
}

}  // namespace cpc
