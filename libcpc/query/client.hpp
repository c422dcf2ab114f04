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
              const cpc::query::JsonMembers& members = {});

    /// Waits for the reply to a call that has just one, and returns its parameters.
    cpcq_value reply();
    /// Waits for the answer to a call that has just one. An answer may span several replies.
    std::unique_ptr<cpcq_answer> answer();
    /// The stream's next answer, or null if it has not all arrived by `until`.
    std::unique_ptr<cpcq_answer> next_answer(Moment until);

    int poll_fd() const { return channel_.fd(); }
    int poll_timeout() const { return broken_ || method_ == nullptr ? 0 : channel_.poll_timeout(); }

private:
    std::optional<cpcq_value> next_reply(Moment until);

    /// Runs `step`, and makes its failure permanent for this client. After such a failure nobody knows which
    /// call the next reply belongs to, so going on could pass off an old answer as a new one.
    template <class Step>
    auto break_on_failure(Step step) {
        try {
            return step();
        } catch (const std::exception&) {
            broken_ = std::current_exception();
            throw;
        }
    }

    cpc::query::Channel channel_;
    const cpc::query::Method* method_ = nullptr;  ///< the call that still has replies to come
    std::unique_ptr<cpcq_answer> pending_;        ///< the rows so far of an unfinished answer
    std::exception_ptr broken_;                   ///< the failure that ended this client
};
