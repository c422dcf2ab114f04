#include "model/dimensions.hpp"

#include <fmt/format.h>

#include <cerrno>

#include "base/error.hpp"
#include "base/text.hpp"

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
    const Field command = {"command", Detail::command, member_of<&Work::command>, task_name};
    const Field process_name = {"name", Detail::command, member_of<&Work::command>, task_name};
    const Field cgroup = {"cgroup", Detail::cgroup, member_of<&Work::cgroup>, path};
    const Field removed = {"removed_ns", Detail::cgroup, member_of<&Work::removed>, number, Origin::live};
    const Field user_id = {"uid", Detail::user, member_of<&Work::uid>, uid};
    const Field user_name = {"user", Detail::user, member_of<&Work::user_name>, text, Origin::fleet};
    const Field exited = {"exited", Detail::none, member_of<&Work::exited>, flag, Origin::live};
    const Field cpu = {"cpu", Detail::none, member_of<&Work::cpu>, number};
    const Field kind = {"kind", Detail::none, member_of<&Work::core_kind>};

    return {
        {.key = {"thread", Detail::thread, thread_id.read},
         .fields = {tid, pid, user_id, thread_name, last_cpu, exited, cgroup, command, thread_id, process_id},
         .matched = {tid, thread_name}},
        {.key = {"process", Detail::process, process_id.read},
         .fields = {pid, user_id, process_name, threads, exited, cgroup, process_id},
         .matched = {pid, command}},
        {.key = {"core", Detail::none, cpu.read}, .subject = Subject::cores, .fields = {cpu, kind}},
        {.key = {"core-kind", Detail::none, kind.read}, .subject = Subject::cores, .fields = {kind}},
        {.key = {"user", Detail::user, user_of},
         .fields = {user_id, user_name},
         .matched = {user_id, user_name}},
        {.key = cgroup, .fields = {cgroup, removed}},
        {.key = command, .fields = {process_name, command}},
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
            return "text";
    }
    __builtin_unreachable();
}

bool Dimension::offered_by(Origin origin) const {
    return origin == Origin::fleet ? subject != Subject::cores && key.detail <= Detail::command
                                   : subject != Subject::hosts;
}

const std::vector<Dimension>& dimensions() {
    static const std::vector<Dimension> table = make_dimensions();
    return table;
}

const Dimension& dimension_named(std::string_view name) {
    std::vector<std::string> names;
    for (const Dimension& dimension : dimensions()) {
        if (dimension.name() == name) {
            return dimension;
        }
        names.emplace_back(dimension.name());
    }
    throw Error("use the key " + quote(name), fmt::format("the choices are {}", fmt::join(names, ", ")),
                EINVAL, suggest(name, names).erase(0, 1));
}

}  // namespace cpc
