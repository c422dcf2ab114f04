#include "querying/session/session.hpp"

#include <cerrno>

#include <pwd.h>

#include <algorithm>
#include <deque>

#include "base/error.hpp"
#include "model/filter.hpp"
#include "output/readable.hpp"
#include "querying/session/daemon_table.hpp"

namespace cpc::client {
namespace {

void check(cpcq_result result) {
    if (result < 0) {
        throw Error::relayed(cpcq_last_error(), result == CPCQ_E_LIMIT ? E2BIG : 0);
    }
}

std::int64_t option_value(Duration length) {
    return length.count();
}
std::int64_t option_value(WallTime time) {
    return time.time_since_epoch().count();
}
std::int64_t option_value(auto number) {
    return static_cast<std::int64_t>(number);
}

}  // namespace

Session::Session(const Endpoint& endpoint) {
    cpcq_client* client = nullptr;
    check(cpcq_connect(endpoint.socket ? endpoint.socket->c_str() : nullptr, endpoint.timeout_ms, &client));
    client_.reset(client);
}

std::set<std::int64_t> Session::uids_matching(const Condition& names, const Query& query, Origin origin) {
    std::set<std::int64_t> uids;
    const auto consider = [&](std::int64_t uid, const std::string& name) {
        if (std::ranges::any_of(names.patterns,
                                [&](const std::string& pattern) { return wildcard_match(pattern, name); })) {
            uids.insert(uid);
        }
    };
    // A directory service may refuse to list its users, so those that have done work are looked up.
    const Table seen = origin == Origin::live
                           ? totals({.by = "user"})
                           : history({.by = "user", .period = {query.period.since, query.period.until}});
    for (std::size_t row = 0; row < seen.rows(); ++row) {
        if (const auto uid = seen.integer(row, "uid")) {
            consider(*uid, user_name(*uid));
        }
    }
    // A stream may yet meet others.
    if (origin == Origin::live) {
        for (setpwent(); const passwd* entry = getpwent();) {
            consider(entry->pw_uid, entry->pw_name);
        }
        endpwent();
    }
    return uids;
}

Session::Request Session::request_for(const Query& query, Origin origin) {
    cpcq_query* made = nullptr;
    check(cpcq_query_new_by(query.by.names().c_str(), &made));
    Request request(made, cpcq_query_free);
    const auto set_number = [&](cpcq_option option, const auto& value) {
        check(value ? cpcq_query_set_int(made, option, option_value(*value)) : CPCQ_OK);
    };
    set_number(CPCQ_OPT_DEPTH, query.depth);
    set_number(CPCQ_OPT_PID, query.pid);
    set_number(CPCQ_OPT_TID, query.tid);
    set_number(CPCQ_OPT_UID, query.uid);
    set_number(CPCQ_OPT_CPU, query.cpu);
    set_number(CPCQ_OPT_LIMIT, query.limit);
    set_number(CPCQ_OPT_MAX_ROWS, query.max_rows);
    set_number(CPCQ_OPT_SINCE_NS, query.period.since);
    set_number(CPCQ_OPT_UNTIL_NS, query.period.until);
    set_number(CPCQ_OPT_STEP_NS, query.period.step);
    set_number(CPCQ_OPT_HALF_LIFE_NS, query.half_life);
    set_number(CPCQ_OPT_INTERVAL_NS, query.interval);
    for (const auto& [option, on] : {std::pair{CPCQ_OPT_UNATTRIBUTED, query.unattributed},
                                     {CPCQ_OPT_EXITED, query.exited},
                                     {CPCQ_OPT_ACTIVE, query.active},
                                     {CPCQ_OPT_SUM_EXITED, query.sum_exited}}) {
        check(on ? cpcq_query_set_int(made, option, 1) : CPCQ_OK);
    }
    for (const auto& [option, text] : {std::pair{CPCQ_OPT_NAME, query.name},
                                       {CPCQ_OPT_CGROUP, query.cgroup},
                                       {CPCQ_OPT_RANK_BY, query.rank_by}}) {
        check(text ? cpcq_query_set_text(made, option, text->c_str()) : CPCQ_OK);
    }
    for (Condition condition : query.where) {
        if (condition.key == "user" && std::ranges::any_of(condition.patterns, has_wildcard) &&
            condition.patterns[0] != "*") {
            for (const std::int64_t uid : uids_matching(condition, query, origin)) {
                condition.patterns.push_back(std::to_string(uid));
            }
        }
        std::vector<const char*> patterns;
        for (const std::string& pattern : condition.patterns) {
            patterns.push_back(pattern.c_str());
        }
        check(cpcq_query_where(made, condition.key.c_str(), patterns.data(), patterns.size()));
    }
    return request;
}

Document Session::status() {
    cpcq_value* status = nullptr;
    check(cpcq_get_status(client_.get(), &status));
    return Document(status);
}

Table Session::totals(const Query& query) {
    cpcq_answer* answer = nullptr;
    check(cpcq_get_totals(client_.get(), request_for(query, Origin::live).get(), &answer));
    return table_of(answer, Origin::live);
}

Table Session::history(const Query& query) {
    cpcq_answer* answer = nullptr;
    check(cpcq_get_history(client_.get(), request_for(query, Origin::history).get(), &answer));
    return table_of(answer, Origin::history);
}

Table Session::waits(const Query& query) {
    cpcq_answer* answer = nullptr;
    check(cpcq_get_waits(client_.get(), request_for(query, Origin::history).get(), &answer));
    return table_of(answer, Origin::history);
}

Table Session::causes(const Query& query, bool of_descendants) {
    cpcq_answer* answer = nullptr;
    check(cpcq_get_causes(client_.get(), request_for(query, Origin::history).get(), of_descendants, &answer));
    return table_of(answer, Origin::history);
}

Document Session::batch(std::int64_t after, std::int64_t through, std::int64_t step_ns,
                        std::int64_t revision) {
    cpcq_value* reply = nullptr;
    check(cpcq_get_revised_batch(client_.get(), after, through, step_ns, revision, &reply));
    return Document(reply);
}

void Session::set_labels(std::span<const Labelling> subjects) {
    std::deque<std::string> texts;
    std::deque<std::vector<const char*>> lists;
    std::vector<cpcq_labelling> labellings;
    for (const Labelling& subject : subjects) {
        std::vector<const char*>& labels = lists.emplace_back();
        for (const auto& [key, value] : subject.values) {
            labels.push_back(texts.emplace_back(key).append(1, '=').append(value).c_str());
        }
        labellings.push_back({subject.kind, subject.name.c_str(), labels.data(), labels.size()});
    }
    check(cpcq_set_labels(client_.get(), labellings.data(), labellings.size()));
}

Document Session::labels() {
    cpcq_value* reply = nullptr;
    check(cpcq_get_labels(client_.get(), &reply));
    return Document(reply);
}

void Session::track_descendants() {
    check(cpcq_track_descendants(client_.get()));
}

Table Session::descendants() {
    cpcq_answer* answer = nullptr;
    check(cpcq_get_descendants(client_.get(), &answer));
    return table_of(answer, Origin::live);
}

void Session::pause(std::int64_t duration_ns) {
    check(cpcq_pause(client_.get(), duration_ns));
}

void Session::resume() {
    check(cpcq_resume(client_.get()));
}

void Session::watch(const Query& query) {
    check(cpcq_watch(client_.get(), request_for(query, Origin::live).get()));
}

std::optional<Table> Session::next(int wait_ms) {
    cpcq_answer* answer = nullptr;
    check(cpcq_next(client_.get(), wait_ms, &answer));
    return answer != nullptr ? std::optional(table_of(answer, Origin::live)) : std::nullopt;
}

}  // namespace cpc::client
