#include "doctor/daemon.hpp"

namespace cpc::client {

DaemonFacts ask_daemon(const Endpoint& endpoint) {
    using State = DaemonFacts::State;
    // Uses libcpc directly, because Session's Error does not say whether the daemon is absent.
    cpcq_client* client = nullptr;
    cpcq_result result =
        cpcq_connect(endpoint.socket ? endpoint.socket->c_str() : nullptr, endpoint.timeout_ms, &client);
    const std::unique_ptr<cpcq_client, void (*)(cpcq_client*)> connection(client, cpcq_disconnect);
    cpcq_value* reply = nullptr;
    if (result >= 0) {
        result = cpcq_get_status(client, &reply);
    }
    if (result < 0) {
        return {.state = result == CPCQ_E_NO_DAEMON ? State::absent : State::failing,
                .error = cpcq_last_error()};
    }
    const Document status(reply);
    DaemonFacts facts{.state = State::reachable, .version = status.root()["version"].text()};
    for (const Value& event : status.root()["events"].members()) {
        facts.events.push_back({event["name"].text(), event["state"].text(), event["reason"].text()});
    }
    return facts;
}

}  // namespace cpc::client
