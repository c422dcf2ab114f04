#pragma once

#include <map>
#include <memory>
#include <set>
#include <span>

#include "model/query.hpp"
#include "querying/session/table.hpp"

namespace cpc::client {

/// Where the daemon is, and how long it may stay silent. What is not set is left to libcpc.
struct Endpoint {
    std::optional<std::string> socket;
    int timeout_ms = 0;
};

/// Owns a cpcq_value.
class Document {
public:
    explicit Document(cpcq_value* value) : value_(value, cpcq_value_free) {}
    Value root() const { return Value(value_.get()); }

private:
    std::unique_ptr<cpcq_value, void (*)(cpcq_value*)> value_;
};

/// As in the varlink interface.
struct Labelling {
    cpcq_subject kind = CPCQ_SUBJECT_CGROUP;
    std::string name;
    std::map<std::string, std::string> values;
};

/// A connection to the daemon, through libcpc's public API. Every failure throws Error, whose code is
/// E2BIG past one of the daemon's limits.
class Session {
public:
    explicit Session(const Endpoint& endpoint);

    Document status();
    Table totals(const Query& query);
    Table history(const Query& query);
    Table waits(const Query& query);
    /// With `of_descendants`, the query has only keys and a limit.
    Table causes(const Query& query, bool of_descendants = false);
    Document batch(std::int64_t after, std::int64_t through, std::int64_t step_ns,
                   std::int64_t revision = INT64_MAX);

    void set_labels(std::span<const Labelling> subjects);
    Document labels();

    void track_descendants();
    Table descendants();

    /// 0: until `resume`.
    void pause(std::int64_t duration_ns);
    void resume();

    void watch(const Query& query);
    /// Empty if `wait_ms` (negative: no limit) ran out, or a signal handler ran.
    std::optional<Table> next(int wait_ms = -1);

    /// For the calls that have no wrapper, such as cpcq_poll_fd.
    cpcq_client* handle() const { return client_.get(); }

private:
    using Request = std::unique_ptr<cpcq_query, void (*)(cpcq_query*)>;

    Request request_for(const Query& query, Origin origin);
    /// The daemon knows users only by number. This gives the uids whose names match one of the patterns.
    std::set<std::int64_t> uids_matching(const Condition& names, const Query& query, Origin origin);

    std::unique_ptr<cpcq_client, void (*)(cpcq_client*)> client_{nullptr, cpcq_disconnect};
};

}  // namespace cpc::client
