#pragma once

#include <exception>
#include <memory>

#include "query/answer.hpp"
#include "query/channel.hpp"
#include "query/request.hpp"

/// The varlink conversation on one connection. Every failure throws Error.
struct cpcq_client {
    using Moment = std::chrono::steady_clock::time_point;

    explicit cpcq_client(cpc::query::Channel channel) : channel_(std::move(channel)) {}

    void call(const cpc::query::Method& method, const cpcq_query* query,
              const cpc::query::Numbers& numbers = {});

    /// The parameters of the only reply to the call.
    cpcq_value reply();
    /// The only answer to the call.
    std::unique_ptr<cpcq_answer> answer();
    /// The stream's next answer, or null if it is not whole by `until`.
    std::unique_ptr<cpcq_answer> next_answer(Moment until);

    int poll_fd() const { return channel_.fd(); }
    int poll_timeout() const { return broken_ || method_ == nullptr ? 0 : channel_.poll_timeout(); }

private:
    std::optional<cpcq_value> next_reply(Moment until);

    /// Runs a step after whose failure it is unknown which call the next reply would belong to. Going on
    /// could pass off an old answer as a new one, so the failure is final.
    template <class Step>
    auto or_break(Step step) {
        try {
            return step();
        } catch (const std::exception&) {
            broken_ = std::current_exception();
            throw;
        }
    }

    cpc::query::Channel channel_;
    const cpc::query::Method* method_ = nullptr;  ///< the call that still has replies to come
    std::unique_ptr<cpcq_answer> pending_;        ///< the pieces so far
    std::exception_ptr broken_;
};
