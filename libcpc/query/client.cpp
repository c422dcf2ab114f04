#include "query/client.hpp"

#include <cerrno>

#include "query/reply.hpp"

using namespace cpc::query;

void cpcq_client::call(const Method& method, const cpcq_query* query, const JsonMembers& members) {
    if (broken_) {
        std::rethrow_exception(broken_);
    }
    if (method_ != nullptr) {
        throw cpc::Error(method.operation, "this client is watching", EINVAL, "Connect a second one.");
    }
    std::string message = encode_call(method, query, members);
    std::chrono::nanoseconds interval{};
    if (query != nullptr && query->numbers.contains(CPCQ_OPT_INTERVAL_NS)) {
        interval = std::max(interval, std::chrono::nanoseconds(query->numbers.at(CPCQ_OPT_INTERVAL_NS)));
    }
    pending_ = std::make_unique<cpcq_answer>();
    break_on_failure(
        [&] { channel_.send(std::move(message), std::chrono::floor<Channel::Milliseconds>(interval)); });
    method_ = &method;
}

std::optional<cpcq_value> cpcq_client::next_reply(Moment until) {
    if (broken_) {
        std::rethrow_exception(broken_);
    }
    if (method_ == nullptr) {
        throw cpc::Error("read the next answer", "no stream is running", EINVAL,
                         "Start one with cpcq_watch.");
    }
    auto reply = break_on_failure([&]() -> std::optional<cpcq_value> {
        char* message = channel_.receive(until);
        return message != nullptr ? std::optional(parse_reply(message, *pending_)) : std::nullopt;
    });
    if (!reply) {
        return std::nullopt;
    }
    if (cpcq_value_type(cpcq_value_get(&*reply, "error")) != CPCQ_NULL) {
        throw refusal(*reply, std::exchange(method_, nullptr)->operation);
    }
    if (!flag(*reply, "continues")) {
        method_ = nullptr;
    }
    return extract(*reply, "parameters");
}

cpcq_value cpcq_client::reply() {
    for (;;) {
        if (auto parameters = next_reply(Moment::max())) {
            return std::move(*parameters);
        }
    }
}

std::unique_ptr<cpcq_answer> cpcq_client::answer() {
    for (;;) {
        if (auto whole = next_answer(Moment::max())) {
            return whole;
        }
    }
}

std::unique_ptr<cpcq_answer> cpcq_client::next_answer(Moment until) {
    while (auto parameters = next_reply(until)) {
        auto whole = break_on_failure([&]() -> std::unique_ptr<cpcq_answer> {
            cpcq_value piece = extract(*parameters, "answer");
            if (extract(piece, "unfinished").magnitude == 0) {
                pending_->finish(std::move(piece));
                return std::exchange(pending_, std::make_unique<cpcq_answer>());
            }
            if (method_ == nullptr) {
                throw malformed("it ends before its answer does");
            }
            return nullptr;
        });
        if (whole) {
            return whole;
        }
    }
    return nullptr;
}
