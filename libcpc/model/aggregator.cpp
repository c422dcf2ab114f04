#include "model/aggregator.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <tuple>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "model/cgroup_path.hpp"
#include "model/workload_keys.hpp"

namespace cpc {
namespace {

void add_counts(Row& sum, const Row& part) {
    sum.counts += part.counts;
    sum.idle += part.idle;
    sum.decayed += part.decayed;
    sum.exited_threads += part.exited_threads;
    sum.exited_processes += part.exited_processes;
}

/// Makes `sum` describe both its own work and `part`, which has the same keys.
void describe_sum(Work& sum, const Work& part) {
    if (sum.uid != part.uid) {
        sum.uid.reset();
    }
    if (sum.in_containers != part.in_containers) {
        sum.in_containers = InContainers::some;
    }
    // A cgroup is named by its labels, which its first work may have lacked.
    if (!sum.labels && part.labels) {
        sum.cgroup = part.cgroup;
        sum.labels = part.labels;
        sum.cgroup_root = part.cgroup_root;
    }
}

void append_number(std::string& key, std::int64_t number) {
    key.append(reinterpret_cast<const char*>(&number), sizeof(number));
}

std::uint64_t hash_of(const std::string& key) {
    return std::hash<std::string>()(key);
}

/// Whether work that fails the filter may have been folded from a cgroup that would pass.
bool may_hide_match(const Filter& filter, const Work& work) {
    if (filter.dimension->name() == "unit" && work.labels) {
        const std::string unit = Place::of(work).key(WorkloadKey::unit);
        const auto hidden = [&](const std::string& pattern) { return may_hide_unit(unit, pattern); };
        return std::ranges::any_of(filter.literals, hidden) || std::ranges::any_of(filter.wildcards, hidden);
    }
    if (filter.fields.back()->type != FieldType::path || !work.cgroup || !is_folded(*work.cgroup)) {
        return false;
    }
    const std::string_view ancestor = parent_of(*work.cgroup);
    const auto below = [&](std::string_view path) { return path != ancestor && is_within(path, ancestor); };
    return std::ranges::any_of(filter.literals, below) ||
           std::ranges::any_of(filter.wildcards, [&](std::string_view pattern) {
               const std::string_view fixed = pattern.substr(0, pattern.find_first_of("*?"));
               return below(fixed) || ancestor.starts_with(fixed);
           });
}

}  // namespace

void Sums::note(const std::string& sentence) {
    if (std::ranges::find(notes, sentence) == notes.end()) {
        notes.push_back(sentence);
    }
}

Aggregator::Aggregator(const Query& query, const Layout& layout)
    : tie_breaker_{query.by.keys.front()->fields.front(), query.by.keys.front()->key.detail},
      filters_(filters_of(query)),
      limit_(query.limit),
      max_rows_(query.max_rows),
      budget_(query.budget) {
    for (const SharedDimension& dimension : query.by.keys) {
        keys_.push_back({dimension, {dimension->key, dimension->key.detail, query.depth}});
        if (dimension->qualifier) {
            keys_.push_back({dimension, {*dimension->qualifier, dimension->key.detail}});
        }
    }
    if (query.rank_by) {
        const auto column = find_column(layout, charged_name(*query.rank_by));
        if (!column) {
            throw Error("rank by " + quote(*query.rank_by), "it is not among the answer's events", EINVAL);
        }
        rank_column_ = *column;
    }
}

bool Aggregator::passes(const Work& work) {
    bool decided = true;
    bool hidden = false;
    for (const Filter& filter : filters_) {
        if (filter.dimension->is_lost(work)) {
            decided = false;
        } else if (!filter.passes(work)) {
            if (!may_hide_match(filter, work)) {
                return false;
            }
            hidden = true;
        }
    }
    undecided_ = undecided_ || (!decided && !hidden);
    cgroups_folded_ = cgroups_folded_ || hidden;
    return decided && !hidden;
}

Detail Aggregator::read_key(const Work& work) {
    Detail known = Detail::none;
    key_.clear();
    key_lost_ = false;
    for (const auto& [dimension, column] : keys_) {
        const bool lost = column.field.name == dimension->name() && dimension->is_lost(work);
        // Work that has lost a pod or a label keeps its cgroup and labels, which say so.
        if (work.detail >= column.detail && (!lost || column.field.type == FieldType::workload)) {
            known = std::max(known, column.detail);
        }
        if (lost) {
            key_lost_ = true;
            key_ += '?';
            continue;
        }
        const FieldValue value = column.value(work);
        key_ += static_cast<char>(value.index());
        if (const auto* text = std::get_if<std::string>(&value)) {
            append_number(key_, std::ssize(*text));
            key_ += *text;
            cgroups_folded_ = cgroups_folded_ || (column.field.type == FieldType::path && is_folded(*text)) ||
                              (column.field.name == "unit" && may_hide_unit(*text, "*"));
        } else if (const auto* number = std::get_if<std::int64_t>(&value)) {
            append_number(key_, *number);
        } else if (column.field.name == "namespace" && !unnamed_pods_) {
            unnamed_pods_ = !Place::of(work).key(WorkloadKey::pod).empty();
        }
    }
    if (known >= Detail::process) {
        append_number(key_, work.boot);
    }
    return known;
}

void Aggregator::add(const Row& part) {
    if (!passes(part.work)) {
        return;
    }
    const Detail known = read_key(part.work);
    // Exited tasks that were summed on request have lost nothing.
    folded_ = folded_ || (key_lost_ && part.exited_threads == 0);
    if (ranking_) {
        ranking_->add(hash_of(key_), static_cast<double>(part.counts[rank_column_]));
        return;
    }
    if (chosen_ && !chosen_->contains(hash_of(key_))) {
        add_counts(rest_, part);
        return;
    }
    const auto [place, fresh] = places_.try_emplace(key_, summed_.size());
    Row& row = fresh ? summed_.emplace_back() : summed_[place->second];
    if (fresh || (known >= Detail::process && part.precedence >= row.precedence)) {
        row.kind = key_lost_ ? Row::Kind::folded : Row::Kind::keyed;
        row.work = part.work;
        row.work.detail = known;
        row.precedence = part.precedence;
    } else if (known < Detail::process) {
        describe_sum(row.work, part.work);
    }
    row.work.removed =
        row.work.removed && part.work.removed ? std::max(row.work.removed, part.work.removed) : std::nullopt;
    add_counts(row, part);
    check_size();
    if (gathering_ && limit_ && summed_.size() > *limit_ + budget_.rows) {
        start_ranking();
    }
}

void Aggregator::add_whole(Row row) {
    if (!passes(row.work)) {
        return;
    }
    whole_.push_back(std::move(row));
    check_size();
    if (limit_ && whole_.size() > *limit_ + std::max(*limit_, budget_.rows)) {
        rank(whole_);
    }
}

void Aggregator::check_size() const {
    if (max_rows_ && finished_rows_ + std::min(size(), limit_.value_or(SIZE_MAX)) > *max_rows_) {
        throw Error(
            "answer", fmt::format("there are more than {} rows", *max_rows_), E2BIG,
            "Add a limit or a filter, or ask for a shorter period, a longer step or a coarser grouping.");
    }
}

void Aggregator::start_ranking() {
    ranking_.emplace(limit_.value_or(0), budget_.hashes);
    for (const auto& [key, place] : std::exchange(places_, {})) {
        ranking_->add(hash_of(key), static_cast<double>(summed_[place].counts[rank_column_]));
    }
    summed_.clear();
}

void Aggregator::gather(const std::function<void()>& feed) {
    gathering_ = true;
    feed();
    gathering_ = false;
    if (!ranking_) {
        return;
    }
    while (ranking_->next_pass()) {
        feed();
    }
    chosen_ = ranking_->largest();
    rest_.omitted += ranking_->count() - chosen_->size();
    ranking_.reset();
    feed();
    chosen_.reset();
}

void Aggregator::rank(std::vector<Row>& rows) {
    struct Rank {
        Count amount;
        std::int64_t id;  ///< keeps rows that did not run from changing places between intervals
        std::size_t row;
    };
    std::vector<Rank> order;
    order.reserve(rows.size());
    for (const Row& row : rows) {
        const FieldValue id = tie_breaker_.value(row.work);
        const auto* number = std::get_if<std::int64_t>(&id);
        order.push_back({row.counts[rank_column_], number != nullptr ? *number : 0, order.size()});
    }
    std::ranges::sort(order, [](const Rank& a, const Rank& b) {
        return std::tie(b.amount, a.id, a.row) < std::tie(a.amount, b.id, b.row);
    });
    // Rows are large, so they are moved once and in place, by following each cycle of the permutation.
    for (std::size_t start = 0; start < rows.size(); ++start) {
        std::size_t to = start;
        for (; order[to].row != start; to = std::exchange(order[to].row, to)) {
            std::swap(rows[to], rows[order[to].row]);
        }
        order[to].row = to;
    }
    for (; rows.size() > limit_.value_or(SIZE_MAX); rows.pop_back()) {
        add_counts(rest_, rows.back());
        ++rest_.omitted;
    }
}

void Aggregator::reserve(std::size_t whole_rows) {
    // Room that a filter leaves unused is never touched, whereas growing would hold two copies at once.
    whole_.reserve(limit_ ? 0 : whole_rows);
}

void Aggregator::reopen(Sums& sums) {
    whole_ = std::exchange(sums.rows, {});
    sums.total_rows = 0;
    if (!whole_.empty() && whole_.back().kind == Row::Kind::rest) {
        rest_ = std::move(whole_.back());
        whole_.pop_back();
    }
}

void Aggregator::finish(Sums& sums, std::optional<Span> step) {
    const auto move_to_end = [](std::vector<Row>& from, std::vector<Row>& to) {
        if (to.empty()) {
            to.swap(from);
        }
        std::move(from.begin(), from.end(), std::back_inserter(to));
        from.clear();
    };
    places_.clear();
    move_to_end(summed_, whole_);
    rank(whole_);
    sums.total_rows += whole_.size() + rest_.omitted;
    finished_rows_ = step ? finished_rows_ + whole_.size() : 0;
    if (rest_.omitted != 0) {
        whole_.push_back(std::exchange(rest_, {.kind = Row::Kind::rest}));
    }
    for (Row& row : whole_) {
        row.step = step;
    }
    move_to_end(whole_, sums.rows);
    if (std::exchange(undecided_, false)) {
        sums.note(
            "Some work in this period has been folded, and the filter cannot tell whether it matches. It is "
            "left out, so these sums may be too low.");
    }
    if (std::exchange(cgroups_folded_, false)) {
        sums.note(
            "Some short-lived cgroups have been folded into \"(other)\" below an ancestor. That ancestor's "
            "subtree is exact, but part of a short-lived cgroup's work may be there.");
    }
    if (std::exchange(unnamed_pods_, false)) {
        sums.note("Some pods have no namespace, because `cpc kubernetes` has not named them.");
    }
    if (std::exchange(folded_, false)) {
        sums.note(
            "Some work in this period has been folded into \"other\". The total is exact, but part of any "
            "row's work may be there.");
    }
}

}  // namespace cpc
