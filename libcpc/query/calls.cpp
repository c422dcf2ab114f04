// The C functions that talk to the daemon.
#include "query/client.hpp"
#include "query/failure.hpp"
#include "query/reply.hpp"

using namespace cpc::query;

namespace {

constexpr int default_timeout_ms = 30'000;

constexpr Method get_status = {"GetStatus", "get the daemon's status", false};
constexpr Method get_totals = {"GetTotals", "get the totals", true};
constexpr Method get_history = {"GetHistory", "get the history", true};
constexpr Method get_waits = {"GetWaits", "get the waits", true};
constexpr Method get_causes = {"GetCauses", "get the causes of waits", true};
constexpr Method get_batch = {"GetBatch", "get a batch of rollups", false};
constexpr Method watch = {"Watch", "watch the counts", true};
constexpr Method track_descendants = {"TrackDescendants", "track this process's descendants", false};
constexpr Method get_descendants = {"GetDescendants", "get the descendants' totals", true};
constexpr Method set_labels = {"SetLabels", "set the labels", false};
constexpr Method get_labels = {"GetLabels", "get the labels", false};
constexpr Method pause_counting = {"Pause", "pause counting", false};
constexpr Method resume_counting = {"Resume", "resume counting", false};

/// Calls a method whose reply has nothing to return. A `duration_ns` of 0 is left out.
cpcq_result tell(cpcq_client* client, const Method& method, std::int64_t duration_ns = 0) {
    return guarded([&] {
        required(client).call(
            method, nullptr,
            duration_ns != 0 ? JsonMembers{{"duration_ns", std::to_string(duration_ns)}} : JsonMembers{});
        client->reply();
        return CPCQ_OK;
    });
}

cpcq_result ask(cpcq_client* client, const Method& method, const cpcq_query* query, cpcq_answer** answer,
                const JsonMembers& members = {}) {
    return guarded([&] {
        required(answer) = nullptr;
        required(client).call(method, &method == &get_descendants ? nullptr : &required(query), members);
        *answer = client->answer().release();
        return CPCQ_OK;
    });
}

}  // namespace

cpcq_result cpcq_connect(const char* socket_path, int timeout_ms, cpcq_client** client) {
    return guarded([&] {
        required(client) = nullptr;
        const Channel::Milliseconds timeout(timeout_ms != 0 ? timeout_ms : default_timeout_ms);
        *client = new cpcq_client(Channel(socket_path != nullptr ? socket_path : default_socket(), timeout));
        return CPCQ_OK;
    });
}

void cpcq_disconnect(cpcq_client* client) {
    delete client;
}

cpcq_result cpcq_get_status(cpcq_client* client, cpcq_value** status) {
    return guarded([&] {
        required(status) = nullptr;
        required(client).call(get_status, nullptr);
        cpcq_value parameters = client->reply();
        cpcq_value found = extract(parameters, "status");
        if (found.type != CPCQ_MAP) {
            throw malformed("it has no status");
        }
        *status = new cpcq_value(std::move(found));
        return CPCQ_OK;
    });
}

cpcq_result cpcq_get_totals(cpcq_client* client, const cpcq_query* query, cpcq_answer** answer) {
    return ask(client, get_totals, query, answer);
}

cpcq_result cpcq_get_history(cpcq_client* client, const cpcq_query* query, cpcq_answer** answer) {
    return ask(client, get_history, query, answer);
}

cpcq_result cpcq_get_waits(cpcq_client* client, const cpcq_query* query, cpcq_answer** answer) {
    return ask(client, get_waits, query, answer);
}

cpcq_result cpcq_get_causes(cpcq_client* client, const cpcq_query* query, bool descendants,
                            cpcq_answer** answer) {
    return ask(client, get_causes, query, answer,
               descendants ? JsonMembers{{"descendants", "true"}} : JsonMembers{});
}

cpcq_result cpcq_get_batch(cpcq_client* client, int64_t after, int64_t through, int64_t step_ns,
                           cpcq_value** reply) {
    return cpcq_get_revised_batch(client, after, through, step_ns, INT64_MAX, reply);
}

cpcq_result cpcq_get_revised_batch(cpcq_client* client, int64_t after, int64_t through, int64_t step_ns,
                                   int64_t revision, cpcq_value** reply) {
    return guarded([&] {
        required(reply) = nullptr;
        required(client).call(get_batch, nullptr,
                              {{"after", std::to_string(after)},
                               {"through", std::to_string(through)},
                               {"step_ns", std::to_string(step_ns)},
                               {"revision", std::to_string(revision)}});
        *reply = new cpcq_value(client->reply());
        return CPCQ_OK;
    });
}

cpcq_result cpcq_set_labels(cpcq_client* client, const cpcq_labelling* subjects, size_t count) {
    return guarded([&] {
        required(client).call(
            set_labels, nullptr,
            {{"subjects", encode_subjects({count != 0 ? &required(subjects) : nullptr, count})}});
        client->reply();
        return CPCQ_OK;
    });
}

cpcq_result cpcq_get_labels(cpcq_client* client, cpcq_value** reply) {
    return guarded([&] {
        required(reply) = nullptr;
        required(client).call(get_labels, nullptr);
        *reply = new cpcq_value(client->reply());
        return CPCQ_OK;
    });
}

cpcq_result cpcq_track_descendants(cpcq_client* client) {
    return tell(client, track_descendants);
}

cpcq_result cpcq_pause(cpcq_client* client, int64_t duration_ns) {
    return tell(client, pause_counting, duration_ns);
}

cpcq_result cpcq_resume(cpcq_client* client) {
    return tell(client, resume_counting);
}

cpcq_result cpcq_get_descendants(cpcq_client* client, cpcq_answer** answer) {
    return ask(client, get_descendants, nullptr, answer);
}

cpcq_result cpcq_watch(cpcq_client* client, const cpcq_query* query) {
    return guarded([&] {
        if (!required(query).numbers.contains(CPCQ_OPT_INTERVAL_NS)) {
            throw cpc::Error(watch.operation, "the query has no interval", EINVAL,
                             "Set CPCQ_OPT_INTERVAL_NS.");
        }
        required(client).call(watch, query);
        return CPCQ_OK;
    });
}

cpcq_result cpcq_next(cpcq_client* client, int wait_ms, cpcq_answer** answer) {
    return guarded([&] {
        required(answer) = nullptr;
        const auto until = wait_ms < 0 ? cpcq_client::Moment::max()
                                       : std::chrono::steady_clock::now() + Channel::Milliseconds(wait_ms);
        *answer = required(client).next_answer(until).release();
        return *answer != nullptr ? CPCQ_OK : CPCQ_AGAIN;
    });
}

int cpcq_poll_fd(const cpcq_client* client) {
    return client != nullptr ? client->poll_fd() : -1;
}

int cpcq_poll_timeout(const cpcq_client* client) {
    return client != nullptr ? client->poll_timeout() : 0;
}
