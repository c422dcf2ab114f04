// Copies a daemon's rollups to ClickHouse.
//
// The shipper keeps no cursor: it asks the server where each run of the daemon ends. A batch always begins
// where a stored one ends, or at the start of its run. So the batches of a run form a tree, in which every
// path from the root counts each rollup once, and readers take one path (chain.hpp). When retention has
// merged rollups on both sides of the cursor, the next batch begins further back, and makes a new branch.
#pragma once

#include <functional>

#include "export/ship/block.hpp"
#include "querying/fleet/clickhouse.hpp"
#include "querying/session/session.hpp"

namespace cpc::client {

/// One round of shipping. Every failure throws Error, after which a new round takes up the work.
class Shipper {
public:
    /// `shipped` hears the end of the latest rollup that the server has, whenever that may have changed.
    Shipper(const Endpoint& daemon, const HttpServer& server, Sender sender,
            std::function<void(WallTime)> shipped);

    /// Sends one batch. False if all that was stored when the round began has been sent, or if only an
    /// unfinished step is left and `whole_steps` is set.
    bool send_next(bool whole_steps);

private:
    static std::vector<Claim> runs_in(const Document& reply);
    void find_cursors();
    /// Where the stored batch that has `rollup` begins.
    std::int64_t boundary_before(std::int64_t rollup, const std::vector<Claim>& runs);

    Session session_;
    ClickHouse server_;
    Sender sender_;
    std::function<void(WallTime)> shipped_;
    /// What is left to send of each run, oldest first.
    std::vector<Claim> pending_;
};

}  // namespace cpc::client
