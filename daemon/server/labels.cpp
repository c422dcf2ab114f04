// SetLabels and GetLabels.
#include <algorithm>
#include <array>
#include <cerrno>

#include "base/text.hpp"
#include "ledger/label_subjects.hpp"
#include "model/labels.hpp"
#include "server/methods.hpp"

namespace cpc {
namespace {

std::string subject_of(const Labelling& labelling) {
    const std::array given = {labelling.cgroup, labelling.pod, labelling.container};
    if (std::count(given.begin(), given.end(), std::nullopt) != 2) {
        throw Error("set the labels", "each subject needs just one of cgroup, pod and container", EINVAL);
    }
    return labelling.cgroup ? cgroup_subject(*labelling.cgroup)
           : labelling.pod  ? pod_subject(*labelling.pod)
                            : container_subject(labelling.container.value_or(""));
}

LabelsBySubject values_of(const Labellings& labellings) {
    LabelsBySubject values;
    for (const Labelling& labelling : labellings) {
        auto& own = values[subject_of(labelling)];
        for (const std::string& label : labelling.labels) {
            const std::size_t sign = label.find('=');
            if (sign == std::string::npos) {
                throw Error("use the label " + quote(label.substr(0, longest_label_key)),
                            "it is not KEY=VALUE", EINVAL);
            }
            const std::string key = label.substr(0, sign);
            check_label_key(key);
            check_label_value(key, own[key] = label.substr(sign + 1));
        }
    }
    return values;
}

void write_labelling(JsonWriter& writer, const std::string& subject, const std::vector<std::string>& labels) {
    const std::size_t space = is_cgroup_subject(subject) ? 0 : subject.find(' ') + 1;
    writer.begin_object().bytes_member(space == 0 ? "cgroup" : subject.substr(0, space - 1),
                                       subject.substr(space));
    writer.bytes_list("labels", labels).end_object();
}

}  // namespace

void set_labels(Client& client, Call& call) {
    if (!client.peer.may_label) {
        throw Refusal::named(
            "PermissionDenied",
            "Labels decide who pays, so only root and members of group cpc-label may set them. "
            "Use sudo.");
    }
    const LabelsBySubject values = values_of(call.take<Labellings>("subjects").value_or(Labellings()));
    call.expect_no_more();
    const auto fault = std::make_shared<std::optional<Error>>();
    const auto answer = client.later([&client, fault] {
        if (*fault) {
            throw Error(fault->value());
        }
        client.reply(Reply("{}"));
    });
    // The cut books all work so far under the old values.
    client.service.recorder.after_cut(client.later([&client, values, fault, answer] {
        client.service.recorder.set_labels(values, [fault, answer](const std::optional<Error>& error) {
            *fault = error;
            answer();
        });
    }));
}

void get_labels(Client& client, Call& call) {
    if (!client.peer.privileged && !client.peer.may_label) {
        throw Refusal::named("PermissionDenied",
                             "Only root and members of the groups cpc and cpc-label may list all labels. "
                             "`cpc history --by label:KEY` shows those of your own work.");
    }
    call.expect_no_more();
    JsonWriter writer;
    writer.begin_object().key("subjects").begin_array();
    for (const auto& [subject, values] : client.service.recorder.ledger().labels().all()) {
        std::vector<std::string> labels;
        for (const auto& [key, value] : values) {
            if (!value.empty()) {
                labels.push_back(key + '=' + value);
            }
        }
        if (!labels.empty()) {
            write_labelling(writer, subject, labels);
        }
    }
    client.reply(Reply(writer.end_array().end_object().take()));
}

}  // namespace cpc
