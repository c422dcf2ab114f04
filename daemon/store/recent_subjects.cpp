#include "store/recent_subjects.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "ledger/label_subjects.hpp"
#include "model/cgroup_form.hpp"
#include "store/catalog.hpp"

namespace cpc {
namespace {

/// At about 50 bytes each. A pod takes three.
constexpr std::size_t most_recent_subjects = 131'072;

/// A workload stands for all the cgroups in it, of which a tenant can make any number.
std::size_t workload_end(const CgroupForm& form, std::string_view path) {
    for (const CgroupForm::Part& part :
         {form.is_nested() ? form.unit : form.container, form.pod, form.job, form.vm, form.unit}) {
        if (part) {
            return part.end;
        }
    }
    return path.size();
}

template <class Key>
void widen(std::unordered_map<Key, Span>& spans, Key key, const Span& span) {
    Span& known = spans.try_emplace(key, span).first->second;
    known = {std::min(known.start, span.start), std::max(known.end, span.end)};
}

}  // namespace

void RecentSubjects::catch_up(WallTime since) {
    std::unordered_map<std::int64_t, Span> by_workload;
    Catalog catalog(database_);
    const auto flush = [&] {
        for (const auto& [workload, ends] : std::exchange(by_workload, {})) {
            note(*catalog.workload(workload).cgroup, ends);
        }
    };
    Statement row(database_, "SELECT workload FROM workload_usage WHERE rollup = ?");
    for (const Rollup& rollup : find_rollups(database_, "id > ? ORDER BY id", last_read_)) {
        for (row.with(rollup.id); rollup.span.end > since && row.next();) {
            widen(by_workload, row.integer(0), {rollup.span.end, rollup.span.end});
        }
        if (by_workload.size() > most_recent_subjects / 8) {
            flush();
        }
    }
    flush();
    last_read_ = database_.integer("SELECT max(id) FROM rollup");
    std::erase_if(by_hash_, [&](const auto& entry) { return entry.second.end <= since; });
}

void RecentSubjects::note(std::string_view path, const Span& ends) {
    const CgroupForm form = form_of(path, root_within(path, node_));
    for (const auto& [subject, rank] : subjects_of(path.substr(0, workload_end(form, path)), node_)) {
        if (!form.pod || !is_cgroup_subject(subject) || subject.size() < form.pod.end) {
            widen(by_hash_, std::hash<std::string>()(subject), ends);
        }
    }
    if (by_hash_.size() > most_recent_subjects) {
        forget_older_half();
    }
}

void RecentSubjects::forget_older_half() {
    std::vector<std::pair<WallTime, std::size_t>> by_end;
    by_end.reserve(by_hash_.size());
    for (const auto& [hash, ends] : by_hash_) {
        by_end.emplace_back(ends.end, hash);
    }
    std::ranges::sort(by_end);
    for (std::size_t index = 0; index < by_end.size() / 2; ++index) {
        by_hash_.erase(by_end[index].second);
    }
}

std::optional<Span> RecentSubjects::work_of(const std::string& subject) const {
    const CgroupForm form =
        is_cgroup_subject(subject) ? form_of(subject, root_within(subject, node_)) : CgroupForm();
    const auto known = by_hash_.find(std::hash<std::string>()(
        form.pod ? pod_subject(form.pod.name) : subject.substr(0, workload_end(form, subject))));
    return known != by_hash_.end() ? std::optional(known->second) : std::nullopt;
}

}  // namespace cpc
