#include "ledger/label_subjects.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

#include "base/error.hpp"
#include "base/text.hpp"
#include "model/cgroup_form.hpp"
#include "model/cgroup_path.hpp"
#include "model/labels.hpp"

namespace cpc {
namespace {

constexpr std::size_t container_digits = 12;

std::size_t levels_in(std::string_view path) {
    return std::ranges::count(path, '/');
}

}  // namespace

std::string cgroup_subject(std::string_view path) {
    const auto refuse = [&](const std::string& cause) {
        throw Error("label the cgroup " + quote(path.substr(0, 256)), cause, EINVAL,
                    "Write its path as /proc/PID/cgroup does.");
    };
    const std::string closed = std::string(path) + '/';
    if (!path.starts_with('/') || path.find('\0') != std::string_view::npos) {
        refuse("it is not a path from the root");
    }
    for (const char* part : {"//", "/./", "/../"}) {
        if (path != "/" && closed.find(part) != std::string::npos) {
            refuse("a part of it is empty, \".\" or \"..\"");
        }
    }
    if (path.size() > longest_plain_path || levels_in(path) > deepest_labelled) {
        refuse(fmt::format("it has more than {} bytes or {} levels", longest_plain_path, deepest_labelled));
    }
    return std::string(path);
}

std::string pod_subject(std::string_view uid) {
    if (!is_pod_uid(uid)) {
        throw Error("label the pod " + quote(uid.substr(0, 64)), "that is not a pod's uid", EINVAL);
    }
    return "pod " + CgroupForm{.pod = {uid}}.pod_uid();
}

std::string container_subject(std::string_view id) {
    if (id.size() < container_digits || !is_lower_hex(id)) {
        throw Error("label the container " + quote(id.substr(0, 64)),
                    fmt::format("an id has at least {} hex digits, in lower case", container_digits), EINVAL);
    }
    return "container " + std::string(id.substr(0, container_digits));
}

std::vector<RankedSubject> subjects_of(std::string_view path, std::string_view node) {
    std::vector<RankedSubject> subjects = {{"/", label_rank(0, true)}};
    for (std::size_t level = 1, end = 0; level <= deepest_labelled && end + 1 < path.size(); ++level) {
        end = std::min(path.find('/', end + 1), path.size());
        subjects.push_back({std::string(path.substr(0, end)), label_rank(level, true)});
    }
    const CgroupForm form = form_of(path, root_within(path, node));
    const auto add = [&](std::string subject, const CgroupForm::Part& part) {
        subjects.push_back({std::move(subject), label_rank(levels_in(path.substr(0, part.end)), false)});
    };
    if (form.pod) {
        add(pod_subject(form.pod.name), form.pod);
    }
    // Outside a pod, anyone could give a container another's id.
    if (form.pod && form.container.name.size() >= container_digits && is_lower_hex(form.container.name)) {
        add(container_subject(form.container.name), form.container);
    }
    std::ranges::stable_sort(subjects, {}, &RankedSubject::rank);
    return subjects;
}

}  // namespace cpc
