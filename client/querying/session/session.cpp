#include "querying/session/session.hpp"

#include <cerrno>

#include "base/error.hpp"

namespace cpc::client {
namespace {

void check(cpcq_result result) {
    if (result < 0) {
        throw Error::relayed(cpcq_last_error(), result == CPCQ_E_LIMIT ? E2BIG : 0);
    }
}

auto build(const Query& query) {
    cpcq_query* made = nullptr;
    check(cpcq_query_new(query.by, &made));
    std::unique_ptr<cpcq_query, void (*)(cpcq_query*)> owned(made, cpcq_query_free);
    for (const auto& [option, number] : query.numbers) {
        check(cpcq_query_set_int(made, option, number));
    }
    for (const auto& [option, text] : query.texts) {
        check(cpcq_query_set_text(made, option, text.c_str()));
    }
    return owned;
}

}  // namespace

Session::Session(const Endpoint& endpoint) {
    cpcq_client* client = nullptr;
    check(cpcq_connect(endpoint.socket ? endpoint.socket->c_str() : nullptr, endpoint.timeout_ms, &client));
    client_.reset(client);
}

Document Session::status() {
    cpcq_value* status = nullptr;
    check(cpcq_get_status(client_.get(), &status));
    return Document(status);
}

Answer Session::totals(const Query& query) {
    cpcq_answer* answer = nullptr;
    check(cpcq_get_totals(client_.get(), build(query).get(), &answer));
    return Answer(answer);
}

Answer Session::history(const Query& query) {
    cpcq_answer* answer = nullptr;
    check(cpcq_get_history(client_.get(), build(query).get(), &answer));
    return Answer(answer);
}

Document Session::batch(std::int64_t after, std::int64_t through, std::int64_t step_ns) {
    cpcq_value* reply = nullptr;
    check(cpcq_get_batch(client_.get(), after, through, step_ns, &reply));
    return Document(reply);
}

void Session::track_descendants() {
    check(cpcq_track_descendants(client_.get()));
}

Answer Session::descendants() {
    cpcq_answer* answer = nullptr;
    check(cpcq_get_descendants(client_.get(), &answer));
    return Answer(answer);
}

void Session::pause(std::int64_t duration_ns) {
    check(cpcq_pause(client_.get(), duration_ns));
}

void Session::resume() {
    check(cpcq_resume(client_.get()));
}

void Session::watch(const Query& query) {
    check(cpcq_watch(client_.get(), build(query).get()));
}

std::optional<Answer> Session::next(int wait_ms) {
    cpcq_answer* answer = nullptr;
    check(cpcq_next(client_.get(), wait_ms, &answer));
    return answer != nullptr ? std::optional(Answer(answer)) : std::nullopt;
}

}  // namespace cpc::client
