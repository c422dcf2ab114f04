#pragma once

#include <memory>

#include "querying/session/value.hpp"

namespace cpc::client {

/// A count, and how far it can be trusted.
struct Amount {
    Count value = 0;
    unsigned bits = 0;

    bool counted() const { return (bits & CPCQ_COUNTED) != 0; }
    bool scaled() const { return (bits & CPCQ_SCALED) != 0; }
    bool partial() const { return (bits & CPCQ_PARTIAL) != 0; }
};

/// Owns a cpcq_answer.
class Answer {
public:
    explicit Answer(cpcq_answer* answer) : answer_(answer, cpcq_answer_free) {}

    std::size_t rows() const { return cpcq_answer_rows(answer_.get()); }
    /// All but the rows, by the names in the varlink interface.
    Value info() const { return Value(cpcq_answer_info(answer_.get())); }
    std::vector<std::string> events() const;

    std::optional<std::int64_t> integer(std::size_t row, cpcq_field field) const;
    std::optional<std::string_view> text(std::size_t row, cpcq_field field) const;
    Amount count(std::size_t row, std::size_t event) const;
    Amount idle(std::size_t row, std::size_t event) const;
    Amount charged(std::size_t row, std::size_t event) const;
    /// Over all rows. It is partial where only some of them have a count.
    Amount total(std::size_t event,
                 Amount (Answer::*read)(std::size_t, std::size_t) const = &Answer::count) const;

private:
    std::unique_ptr<cpcq_answer, void (*)(cpcq_answer*)> answer_;
};

}  // namespace cpc::client
