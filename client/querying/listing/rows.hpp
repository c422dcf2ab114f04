#pragma once

#include "querying/listing/listing.hpp"

namespace cpc::client {

/// The rows of an answer that a listing shows, in its order. The position after the last is their total.
class Rows {
public:
    Rows(const Answer& answer, const Listing& listing);

    const Answer& answer() const { return answer_; }
    std::size_t size() const { return order_.size(); }

    std::optional<std::int64_t> integer(std::size_t position, cpcq_field field) const {
        return answer_.integer(row_at(position), field);
    }
    std::optional<std::string_view> text(std::size_t position, cpcq_field field) const {
        return answer_.text(row_at(position), field);
    }
    Amount count(std::size_t position, std::size_t event) const {
        return position < size() ? answer_.count(order_[position], event) : answer_.total(event);
    }
    Amount charged(std::size_t position, std::size_t event) const {
        return position < size() ? answer_.charged(order_[position], event)
                                 : answer_.total(event, &Answer::charged);
    }
    Amount idle(std::size_t position, std::size_t event) const {
        return answer_.idle(row_at(position), event);
    }

private:
    std::size_t row_at(std::size_t position) const {
        return position < size() ? order_[position] : answer_.rows();
    }

    const Answer& answer_;
    std::vector<std::size_t> order_;
};

}  // namespace cpc::client
