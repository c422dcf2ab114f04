#include "store/stored_waits.hpp"

#include <fmt/format.h>

#include <utility>

#include "base/text.hpp"

namespace cpc {
namespace {

std::string histogram_text(const Waits& waits) {
    std::span<const std::uint64_t> counts = waits.counts;
    while (!counts.empty() && counts.back() == 0) {
        counts = counts.first(counts.size() - 1);
    }
    return fmt::format("{}", fmt::join(counts, ","));
}

void read_histogram(const std::string& text, Waits& waits) {
    const std::vector<std::string> counts = split(text, ',');
    for (std::size_t bucket = 0; bucket < std::min(counts.size(), wait_buckets); ++bucket) {
        waits.counts.at(bucket) = static_cast<std::uint64_t>(parse_count(counts[bucket]).value_or(0));
    }
}

/// Of all but the blames. This is part of the database's format.
std::uint64_t waits_digest(const Waits& waits, Count traced_ns, ProcessKey process, Pid pid) {
    std::uint64_t digest = 0;
    std::size_t position = 0;
    for (const Count count : {Count{raw(process)}, Count(raw(pid)), traced_ns, waits.own_ns,
                              waits.neighbour_ns, waits.throttled_ns, Count{waits.longest_ns}}) {
        digest += Checksum::of_count(position++, count);
    }
    for (const std::uint64_t count : waits.counts) {
        digest += Checksum::of_count(position++, count);
    }
    return digest;
}

}  // namespace

std::size_t write_waits(Database& database, Interner& interner, std::int64_t rollup,
                        std::span<const Usage> entries) {
    Statement waiter(database,
                     "INSERT INTO waiter VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, CAST(? AS TEXT), ?)");
    Statement blame(database, "INSERT INTO blame VALUES (?, ?, ?, ?)");
    std::size_t rows = entries.size();
    for (std::size_t place = 0; place < entries.size(); ++place) {
        const Usage& entry = entries[place];
        const Waits& waits = *entry.waits;
        // A late label can make two holders the same.
        std::map<std::int64_t, Count> by_holder;
        for (const auto& [holder, ns] : waits.blames) {
            by_holder[interner.workload(
                {.owner = holder.owner, .cgroup = holder.cgroup, .labels = holder.labels}, holder.command,
                holder.detail())] += ns;
        }
        Checksum checksum;
        for (const auto& [holder, ns] : by_holder) {
            blame.with(rollup, place, holder, ns).run();
            checksum.add(interner.digest_of(holder), Checksum::of_count(0, ns));
        }
        rows += by_holder.size();
        const bool of_process = entry.detail >= Detail::process;
        const ProcessKey process = of_process ? entry.thread.process : ProcessKey{};
        const Pid pid = of_process ? entry.thread.pid : Pid{};
        const std::int64_t workload = interner.workload(entry.thread, entry.command, entry.detail);
        checksum.add(interner.digest_of(workload), waits_digest(waits, entry.traced_ns, process, pid));
        waiter
            .with(rollup, place, workload, process, pid, entry.traced_ns, waits.own_ns, waits.neighbour_ns,
                  waits.throttled_ns, waits.longest_ns, histogram_text(waits), checksum.value)
            .run();
    }
    return rows;
}

WaitReader::WaitReader(Database& database, Catalog& catalog, Detail wanted, const LateLabels& late)
    : catalog_(catalog),
      wanted_(wanted),
      late_(late),
      waiters_(database,
               "SELECT place, workload, process, pid, own_ns, neighbour_ns, throttled_ns, longest_ns, "
               "histogram, checksum, traced_ns FROM waiter WHERE rollup = ?"),
      blames_(database, "SELECT holder, ns FROM blame WHERE rollup = ? AND place = ?") {}

Workload WaitReader::labelled(const Rollup& rollup, std::int64_t id) {
    Workload work = catalog_.workload(id);
    if (rollup.revision != 0) {
        const SharedText labels = late_.cover(*work.cgroup, work.labels, rollup.span.end, rollup.id);
        relabelled_ = std::exchange(work.labels, labels) != labels || relabelled_;
    }
    return work;
}

void WaitReader::read(const Rollup& rollup, const std::function<void(const Usage&)>& visit) {
    for (waiters_.with(rollup.id); waiters_.next();) {
        const Workload work = labelled(rollup, waiters_.integer(1));
        const auto waits = std::make_shared<Waits>(Waits{.own_ns = waiters_.count(4),
                                                         .neighbour_ns = waiters_.count(5),
                                                         .throttled_ns = waiters_.count(6),
                                                         .longest_ns = waiters_.id<std::uint64_t>(7)});
        read_histogram(waiters_.bytes(8), *waits);
        const Usage entry = {
            .thread = {.process = waiters_.id<ProcessKey>(2),
                       .pid = waiters_.id<Pid>(3),
                       .owner = work.owner,
                       .cgroup = work.cgroup,
                       .labels = work.labels},
            .command = work.command,
            .detail = std::min(wanted_, waiters_.integer(2) == 0 ? work.detail : Detail::process),
            .waits = waits,
            .traced_ns = waiters_.count(10)};
        Checksum checksum;
        checksum.add(work.digest,
                     waits_digest(*waits, entry.traced_ns, entry.thread.process, entry.thread.pid));
        for (blames_.with(rollup.id, waiters_.integer(0)); blames_.next();) {
            const Workload holder = labelled(rollup, blames_.integer(0));
            waits->blames.push_back(
                {{holder.owner, holder.cgroup, holder.labels, holder.command}, blames_.count(1)});
            checksum.add(holder.digest, Checksum::of_count(0, blames_.count(1)));
        }
        if (checksum.value == waiters_.integer(9)) {
            visit(entry);
        }
    }
}

}  // namespace cpc
