#include "model/workload_keys.hpp"

#include <algorithm>

#include "model/cgroup_path.hpp"

namespace cpc {
namespace {

using enum WorkloadKey;

/// Whether a label of the key's own name gives the key, as `cpc kubernetes` and Slurm's prolog set them. A
/// label "unit" could well mean a business unit, so it does not.
bool takes_label(WorkloadKey key) {
    return key == container || key == pod || key == kubernetes_namespace || key == job;
}

std::string key_in(const CgroupForm& form, WorkloadKey key) {
    switch (key) {
        case unit:
            return std::string(form.unit.name);
        case container:
            return systemd_unescaped(form.container.name);
        case container_in:
            return std::string(form.is_nested() ? form.unit.name : "");
        case pod:
            return form.pod_uid();
        case kubernetes_namespace:
            return "";
        case job:
            return std::string(form.job.name);
        case vm:
            return systemd_unescaped(form.vm.name);
    }
    __builtin_unreachable();
}

}  // namespace

std::string folded_unit(std::string_view name) {
    const std::size_t type = name.rfind('.');
    const std::size_t instance = name.find('@');
    const std::size_t digit = name.find_first_of("0123456789");
    const std::size_t cut = instance != std::string_view::npos ? instance
                            : digit != std::string_view::npos  ? name.rfind('-', digit)
                                                               : name.rfind('-');
    return cut < type && type != std::string_view::npos
               ? std::string(name.substr(0, cut + 1)).append(lost_value).append(name.substr(type))
               : std::string(lost_value);
}

bool may_hide_unit(std::string_view value, std::string_view pattern) {
    const std::size_t at = value.find(lost_value);
    if (at == std::string_view::npos) {
        return false;
    }
    const std::string_view head = value.substr(0, at);
    const std::string_view tail = value.substr(at + lost_value.size());
    const std::string_view start = pattern.substr(0, pattern.find_first_of("*?"));
    const std::string_view end = pattern.substr(pattern.find_last_of("*?") + 1);
    const bool literal = start.size() == pattern.size();
    return (start.starts_with(head) || (!literal && head.starts_with(start))) &&
           (end.ends_with(tail) || (!literal && tail.ends_with(end)));
}

bool is_workload_key(std::string_view name) {
    return name.starts_with(label_prefix) || std::ranges::count(workload_key_names, name) != 0;
}

std::string internal_label_for(WorkloadKey key) {
    return ':' + std::string(workload_key_names.at(raw(key)));
}

std::string Place::key(WorkloadKey which) const {
    if (!labels.empty()) {
        auto value =
            takes_label(which) ? find_label(labels, workload_key_names.at(raw(which))) : std::nullopt;
        if (value || (value = find_label(labels, internal_label_for(which)))) {
            return std::string(*value);
        }
    }
    const CgroupForm form = form_of(path, root);
    std::string value = key_in(form, which);
    const bool may_be_below = !form.is_claimed() || (form.pod && which == container);
    return value.empty() && may_be_below && has_lost_labels() ? std::string(lost_value) : value;
}

std::string Place::label(std::string_view name) const {
    return std::string(find_label(labels, name).value_or(has_lost_labels() ? lost_value : ""));
}

bool Place::has_lost_labels() const {
    return is_folded(path) && !find_label(labels, accounted_label);
}

bool Place::has_container_uids() const {
    const CgroupForm form = form_of(path, root);
    // A rootless container's root is the user who started it, and its other users have uids of their own.
    if (form.container || form.pod) {
        return !form.login;
    }
    return !form.login && !labels.empty() &&
           (find_label(labels, internal_label_for(container)) || find_label(labels, internal_label_for(pod)));
}

Labels Place::folded_below(std::string_view ancestor) const {
    const std::size_t level = ancestor == "/" ? 0 : std::ranges::count(ancestor, '/');
    // All that was attached further down gets one rank, so that like work makes one row.
    const std::size_t below = label_rank(level + 1, true);
    Labels kept = unpack_labels(labels);
    for (auto& [name, label] : kept) {
        label.rank = label.rank > label_rank(level, true) ? below : label.rank;
    }
    const CgroupForm form = form_of(path, root);
    const auto note = [&](WorkloadKey which, std::string_view value) {
        kept[internal_label_for(which)] = {std::string(value)};
    };
    for (const auto& [which, part] :
         {std::pair{pod, form.pod}, {container, form.container}, {job, form.job}}) {
        if (part && part.end > ancestor.size()) {
            note(which, lost_value);
            const auto name = kept.find(workload_key_names.at(raw(which)));
            if (name != kept.end() && name->second.rank == below) {
                kept.erase(name);
            }
        }
    }
    if (form.unit && form.unit.end > ancestor.size()) {
        const bool scope = form.unit.end == form.container.end || form.unit.end == form.vm.end;
        note(unit, scope ? folded_unit(form.unit.name) : std::string(form.unit.name));
    }
    if (form.vm && form.vm.end > ancestor.size()) {
        note(vm, key_in(form, vm));
    }
    if (!has_lost_labels()) {
        kept[std::string(accounted_label)] = {};
    }
    return kept;
}

}  // namespace cpc
