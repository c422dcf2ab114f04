// Copies a daemon's rollups to ClickHouse, in batches. A run is one lifetime of the daemon.
//
// The shipper stores no cursor: it asks the server for the last rollup that it has of each run. A batch
// begins where a stored batch ends, or at the start of its run. If retention has merged rollups across the
// cursor, the next batch begins at an earlier boundary and overlaps stored ones. So a run's batches form a
// tree, in which every path from the root counts each rollup once. Readers follow one path (chain.hpp).
//
// Labels may come for work that has been shipped. The shipper then goes back and sends that work again, and
// readers prefer the batches with the higher revision.
#pragma once

#include <functional>

#include "export/ship/block.hpp"
#include "querying/fleet/clickhouse.hpp"
#include "querying/session/session.hpp"

namespace cpc::client {

/// One round of shipping. Every failure throws Error; a new Shipper then resumes the work.
class Shipper {
public:
    /// `on_shipped` gets the end time of the server's latest rollup, whenever that may have changed.
    Shipper(const Endpoint& daemon, const HttpServer& server, Sender sender,
            std::function<void(WallTime)> on_shipped);

    /// Sends one batch, or finds that it must go back. False if all that was stored when the round began has
    /// been sent, or if only an unfinished step is left and `whole_steps` is set.
    bool send_next(bool whole_steps);

private:
    static std::vector<Claim> runs_in(const Document& reply);
    void find_cursors();
    /// Takes the revision of a reply to GetBatch. True if that puts rollups back among those to send.
    bool go_back(const Document& reply);
    /// The `after_rollup` of the stored batch that contains `rollup`.
    std::int64_t boundary_before(std::int64_t rollup, const std::vector<Claim>& runs);

    Session session_;
    ClickHouse server_;
    Sender sender_;
    std::function<void(WallTime)> on_shipped_;
    /// All that was stored when the round began.
    std::vector<Claim> runs_;
    /// The batches before the cursor have all labels up to this.
    std::int64_t revision_ = INT64_MAX;
    /// What is left to send of each run, oldest first.
    std::vector<Claim> pending_;
};

}  // namespace cpc::client
