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
      runs_(runs_in(session_.batch(INT64_MAX, 0, sender_.step.count()))),
      pending_(runs_) {
    server_.prepare_to_insert();
    if (!pending_.empty()) {
        find_cursors();
        go_back(session_.batch(pending_.front().after, 0, 1, revision_));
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
        "SELECT run, max(last_rollup), argMax(if(elapsed_ns > 0, end_ns, start_ns), last_rollup), "
        "argMax(revision, (last_rollup, revision)) FROM " +
        server_.table() + " WHERE level = 'batch' AND run IN (" + sql_list(ids) + ") GROUP BY run");
    struct Cursor {
        std::int64_t last;
        WallTime end;
        std::int64_t revision;
    };
    std::map<std::size_t, Cursor> cursors;
    while (rows.more()) {
        const std::size_t place = places.at(rows.number<std::uint64_t>());
        cursors[place] = {rows.number<std::int64_t>(), rows.time(), rows.number<std::int64_t>()};
    }
    if (cursors.empty()) {
        return;
    }
    const auto [place, cursor] = *cursors.rbegin();
    if (place + 1 == pending_.size() && cursor.last > pending_.back().last) {
        throw Error("ship", "the server has later rollups of this run than the daemon", 0,
                    "If this machine was copied while it ran, restart cpcd.");
    }
    // Runs are shipped in order. If the server lacks an earlier one, it has been deleted there on purpose.
    pending_.erase(pending_.begin(), pending_.begin() + static_cast<std::ptrdiff_t>(place));
    pending_.front().after = cursor.last;
    revision_ = cursor.revision;
    on_shipped_(cursor.end);
}

bool Shipper::go_back(const Document& reply) {
    revision_ = reply.root()["revision"].integer().value_or(0);
    const auto relabelled = reply.root()["relabelled"].integer();
    if (relabelled) {
        const std::int64_t after = boundary_before(*relabelled, runs_);
        pending_.clear();
        for (const Claim& run : runs_) {
            if (run.last > after) {
                pending_.push_back({run.run, std::max(run.after, after), run.last});
            }
        }
    }
    return relabelled.has_value();
}

std::int64_t Shipper::boundary_before(std::int64_t rollup, const std::vector<Claim>& runs) {
    const auto run = std::ranges::find_if(runs, [&](const Claim& each) { return rollup <= each.last; });
    if (run == runs.end() || run->after >= rollup) {
        return rollup - 1;
    }
    ResultRows rows = server_.select(
        fmt::format("SELECT after_rollup FROM {0} WHERE level = 'batch' AND run = {1} AND after_rollup < {2} "
                    "ORDER BY last_rollup >= {2} DESC, revision DESC, after_rollup DESC LIMIT 1",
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
        const Document reply = session_.batch(after, through, sender_.step.count(), revision_);
        if (go_back(reply)) {
            return true;
        }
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
            const Claim claim = {run.run, std::max(after, run.after), std::min(last, run.last), revision_};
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
