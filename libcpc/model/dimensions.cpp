#include "model/dimensions.hpp"

#include <fmt/format.h>

#include <cerrno>

#include "base/error.hpp"
#include "base/text.hpp"
#include "model/cgroup_name.hpp"
#include "model/cgroup_path.hpp"

namespace cpc {
namespace {

template <class Number>
FieldValue field_value(const Number& number) {
    return static_cast<std::int64_t>(number);
}
FieldValue field_value(bool flag) {
    return flag;
}
FieldValue field_value(const std::string& text) {
    return text;
}
FieldValue field_value(const SharedText& text) {
    return text ? FieldValue(*text) : FieldValue();
}
FieldValue field_value(WallTime time) {
    return static_cast<std::int64_t>(time.time_since_epoch().count());
}
template <class Value>
FieldValue field_value(const std::optional<Value>& value) {
    return value ? field_value(*value) : FieldValue();
}

template <auto member>
FieldValue member_of(const Work& work) {
    return field_value(work.*member);
}

/// A task outside the daemon's pid namespace has the number 0 there.
template <auto member>
FieldValue task_number_of(const Work& work) {
    return raw(work.*member) != 0 ? field_value(work.*member) : FieldValue();
}

FieldValue user_of(const Work& work) {
    return work.user_name ? field_value(work.user_name) : field_value(work.uid);
}

FieldValue null_if_empty(std::string text) {
    return text.empty() ? FieldValue() : FieldValue(std::move(text));
}

FieldValue parent_pid_of(const Work& work) {
    return work.parent && raw(work.parent->pid) != 0 ? field_value(work.parent->pid) : FieldValue();
}

FieldValue parent_name_of(const Work& work) {
    return work.parent ? field_value(work.parent->name) : FieldValue();
}

FieldValue in_containers_of(const Work& work) {
    return null_if_empty(work.in_containers == InContainers::all    ? "all"
                         : work.in_containers == InContainers::some ? "some"
                                                                    : "");
}

FieldValue uid_space_of(const Work& work) {
    return std::string(work.in_containers == InContainers::none ? "host" : "container");
}

/// Null where the path alone gives the same name, since clients can work that out.
FieldValue cgroup_name_of(const Work& work) {
    if (!work.labels && work.cgroup_root == 0) {
        return {};
    }
    const auto name_of = [](const Place& place) {
        return readable_cgroup(place, [](std::string_view uid) { return std::string(uid); });
    };
    std::string name = name_of(Place::of(work));
    return name != name_of({*work.cgroup}) ? FieldValue(std::move(name)) : FieldValue();
}

Field workload_field(WorkloadKey key) {
    return {std::string(workload_key_names.at(raw(key))), Detail::cgroup,
            [key](const Work& work) { return null_if_empty(Place::of(work).key(key)); }, FieldType::workload};
}

Field label_field(std::string_view label) {
    check_label_key(label);
    return {
        std::string(label_prefix).append(label), Detail::cgroup,
        [key = std::string(label)](const Work& work) { return null_if_empty(Place::of(work).label(key)); },
        FieldType::workload};
}

std::vector<Dimension> make_dimensions() {
    using enum FieldType;
    using Subject = Dimension::Subject;
    const Field thread_id = {"thread_id", Detail::thread, member_of<&Work::thread>, number};
    const Field tid = {"tid", Detail::thread, task_number_of<&Work::tid>, number};
    const Field thread_name = {"name", Detail::thread, member_of<&Work::name>, task_name};
    const Field last_cpu = {"cpu", Detail::thread, member_of<&Work::cpu>, number, Origin::live};
    const Field process_id = {"process_id", Detail::process, member_of<&Work::process>, number};
    const Field pid = {"pid", Detail::process, task_number_of<&Work::pid>, number};
    const Field threads = {"threads", Detail::process, member_of<&Work::threads>, number, Origin::live};
    const Field parent_pid = {"ppid", Detail::process, parent_pid_of, number};
    const Field parent_name = {"parent", Detail::process, parent_name_of, task_name};
    const Field command = {"command", Detail::command, member_of<&Work::command>, task_name};
    const Field process_name = {"name", Detail::command, member_of<&Work::command>, task_name};
    const Field cgroup = {"cgroup", Detail::cgroup, member_of<&Work::cgroup>, path};
    const Field cgroup_name = {"cgroup_name", Detail::cgroup, cgroup_name_of, path_name};
    const Field container = workload_field(WorkloadKey::container);
    const Field container_in = workload_field(WorkloadKey::container_in);
    const Field pod = workload_field(WorkloadKey::pod);
    const Field pod_namespace = workload_field(WorkloadKey::kubernetes_namespace);
    const Field removed = {"removed_ns", Detail::cgroup, member_of<&Work::removed>, number, Origin::live};
    const Field user_id = {"uid", Detail::user, member_of<&Work::uid>, uid};
    const Field user_name = {"user", Detail::user, member_of<&Work::user_name>, text, Origin::fleet};
    const Field in_containers = {"in_containers", Detail::user, in_containers_of};
    const Field exited = {"exited", Detail::none, member_of<&Work::exited>, flag, Origin::live};
    const Field cpu = {"cpu", Detail::none, member_of<&Work::cpu>, number};
    const Field kind = {"kind", Detail::none, member_of<&Work::core_kind>};

    return {
        {.key = {"thread", Detail::thread, thread_id.read},
         .fields = {tid, pid, user_id, thread_name, last_cpu, exited, cgroup, command, thread_id, process_id,
                    in_containers, cgroup_name},
         .matched = {tid, thread_name}},
        {.key = {"process", Detail::process, process_id.read},
         .fields = {pid, user_id, process_name, threads, exited, cgroup, process_id, parent_pid, parent_name,
                    in_containers, cgroup_name},
         .matched = {pid, command}},
        {.key = {"core", Detail::none, cpu.read}, .subject = Subject::cores, .fields = {cpu, kind}},
        {.key = {"core-kind", Detail::none, kind.read}, .subject = Subject::cores, .fields = {kind}},
        {.key = {"user", Detail::user, user_of},
         .fields = {user_id, user_name, in_containers},
         .matched = {user_id, user_name}},
        {.key = {"uid-space", Detail::user, uid_space_of}, .shipped = false},
        {.key = cgroup, .fields = {cgroup, removed, cgroup_name}},
        {.key = command, .fields = {process_name, command}},
        {.key = workload_field(WorkloadKey::unit)},
        {.key = container, .fields = {container, container_in}, .qualifier = container_in},
        {.key = pod, .fields = {pod, pod_namespace}, .qualifier = pod_namespace},
        {.key = pod_namespace},
        {.key = workload_field(WorkloadKey::job)},
        {.key = workload_field(WorkloadKey::vm)},
        {.key = {"host", Detail::none, member_of<&Work::host>}, .subject = Subject::hosts},
    };
}

}  // namespace

std::optional<std::string> text_of(FieldValue value) {
    if (const auto* number = std::get_if<std::int64_t>(&value)) {
        return std::to_string(*number);
    }
    auto* text = std::get_if<std::string>(&value);
    return text != nullptr ? std::optional(std::move(*text)) : std::nullopt;
}

std::string_view name_of(FieldType type) {
    switch (type) {
        case FieldType::number:
            return "number";
        case FieldType::uid:
            return "uid";
        case FieldType::flag:
            return "flag";
        case FieldType::text:
        case FieldType::task_name:
        case FieldType::path:
        case FieldType::path_name:
        case FieldType::workload:
            return "text";
    }
    __builtin_unreachable();
}

bool Dimension::offered_by(Origin origin) const {
    return origin == Origin::fleet ? shipped && subject != Subject::cores && key.detail <= Detail::command
                                   : subject != Subject::hosts;
}

bool Dimension::is_lost(const Work& work) const {
    return work.detail < key.detail || (key.detail == Detail::user && !work.uid && !work.user_name) ||
           (key.type == FieldType::workload && (work.labels || is_folded(view_of(work.cgroup))) &&
            text_of(key.read(work)) == lost_value);
}

const std::vector<SharedDimension>& dimensions() {
    static const std::vector<SharedDimension> table = [] {
        std::vector<SharedDimension> shared;
        for (const Dimension& dimension : make_dimensions()) {
            shared.push_back(std::make_shared<const Dimension>(dimension));
        }
        return shared;
    }();
    return table;
}

SharedDimension dimension_named(std::string_view name) {
    if (name.starts_with(label_prefix)) {
        return std::make_shared<const Dimension>(Dimension{label_field(name.substr(label_prefix.size()))});
    }
    for (const SharedDimension& dimension : dimensions()) {
        if (dimension->name() == name) {
            return dimension;
        }
    }
    std::vector<std::string> names;
    for (const SharedDimension& dimension : dimensions()) {
        names.push_back(dimension->name());
    }
    throw Error("use the key " + quote(name),
                fmt::format("the choices are {} and label:NAME", fmt::join(names, ", ")), EINVAL,
                suggest(name, names).erase(0, 1));
}

}  // namespace cpc
