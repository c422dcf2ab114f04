#include "export/ship/shipper.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/error.hpp"

namespace cpc::client {

Shipper::Shipper(const Endpoint& daemon, const HttpServer& server, Sender sender,
                 std::function<void(WallTime)> on_shipped)
    : session_(daemon),
      server_(server),
      sender_(std::move(sender)),
      on_shipped_(std::move(on_shipped)),
      pending_(runs_in(session_.batch(INT64_MAX, 0, sender_.step.count()))) {
    server_.table();
    if (!pending_.empty()) {
        find_cursors();
    }
}

std::vector<Claim> Shipper::runs_in(const Document& reply) {
    std::vector<Claim> runs;
    for (const Value& run : reply.root()["runs"].members()) {
        runs.push_back({static_cast<std::uint64_t>(run["id"].integer().value_or(0)),
                        run["first_rollup"].integer().value_or(1) - 1,
                        run["last_rollup"].integer().value_or(0)});
    }
    return runs;
}

void Shipper::find_cursors() {
    std::map<std::uint64_t, std::size_t> places;
    std::vector<std::uint64_t> ids;
    for (const Claim& run : pending_) {
        places[run.run] = ids.size();
        ids.push_back(run.run);
    }
    ResultRows rows = server_.select(
        "SELECT run, max(last_rollup), argMax(if(elapsed_ns > 0, end_ns, start_ns), last_rollup) FROM " +
        server_.table() + " WHERE level = 'batch' AND run IN (" + sql_list(ids) + ") GROUP BY run");
    std::map<std::size_t, std::pair<std::int64_t, WallTime>> cursors;
    while (rows.more()) {
        const std::size_t place = places.at(rows.number<std::uint64_t>());
        const auto last = rows.number<std::int64_t>();
        cursors[place] = {last, rows.time()};
    }
    if (cursors.empty()) {
        return;
    }
    const auto [place, cursor] = *cursors.rbegin();
    if (place + 1 == pending_.size() && cursor.first > pending_.back().last) {
        throw Error("ship", "the server has later rollups of this run than the daemon", 0,
                    "If this machine was copied while it ran, restart cpcd.");
    }
    // Runs are shipped in order. If the server lacks an earlier one, it has been deleted there on purpose.
    pending_.erase(pending_.begin(), pending_.begin() + static_cast<std::ptrdiff_t>(place));
    pending_.front().after = cursor.first;
    on_shipped_(cursor.second);
}

std::int64_t Shipper::boundary_before(std::int64_t rollup, const std::vector<Claim>& runs) {
    const auto run = std::ranges::find_if(runs, [&](const Claim& each) { return rollup <= each.last; });
    if (run == runs.end() || run->after >= rollup) {
        return rollup - 1;
    }
    ResultRows rows = server_.select(fmt::format(
        "SELECT max(after_rollup) FROM {} WHERE level = 'batch' AND run = {} AND after_rollup < {}",
        server_.table(), run->run, rollup));
    return std::max(run->after, rows.more() ? rows.number<std::int64_t>() : 0);
}

bool Shipper::send_next(bool whole_steps) {
    std::erase_if(pending_, [](const Claim& run) { return run.after >= run.last; });
    if (pending_.empty()) {
        return false;
    }
    std::int64_t after = pending_.front().after;
    for (std::int64_t through = 0;;) {
        const Document reply = session_.batch(after, through, sender_.step.count());
        const Value batch = reply.root()["batch"];
        const std::vector<Claim> runs = runs_in(reply);
        if (batch.is_null() ||
            std::ranges::none_of(runs, [&](const Claim& run) { return run.run == pending_.front().run; })) {
            throw Error("ship", "the daemon's database was replaced or pruned meanwhile");
        }
        const std::int64_t first = batch["first_rollup"].integer().value_or(0);
        const std::int64_t last = batch["last_rollup"].integer().value_or(0);
        if (first <= after) {
            after = boundary_before(first, runs);
            through = last;
            continue;
        }
        if (whole_steps && last == runs.back().last) {
            return false;
        }
        // A batch that spans runs is stored under the last one. The earlier runs get empty batches first, so
        // that an interruption never leaves a rollup counted twice.
        for (const Claim& run : runs) {
            const Claim claim = {run.run, std::max(after, run.after), std::min(last, run.last)};
            if (claim.after < claim.last) {
                server_.insert(claim.last == last ? block_of(sender_, claim, batch)
                                                  : empty_block_of(sender_, claim, batch));
            }
        }
        for (Claim& run : pending_) {
            run.after = std::max(run.after, last);
        }
        on_shipped_(WallTime(Duration(batch["period"]["end_ns"].integer().value_or(0))));
        return true;
    }
}

}  // namespace cpc::client
