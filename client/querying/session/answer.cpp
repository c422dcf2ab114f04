#include "querying/session/answer.hpp"

namespace cpc::client {

std::vector<std::string> Answer::events() const {
    std::vector<std::string> names;
    while (const char* name = cpcq_answer_event_name(answer_.get(), names.size())) {
        names.emplace_back(name);
    }
    return names;
}

std::optional<std::int64_t> Answer::integer(std::size_t row, cpcq_field field) const {
    std::int64_t number = 0;
    return cpcq_row_int(answer_.get(), row, field, &number) ? std::optional(number) : std::nullopt;
}

std::optional<std::string_view> Answer::text(std::size_t row, cpcq_field field) const {
    const char* bytes = cpcq_row_text(answer_.get(), row, field);
    return bytes != nullptr ? std::optional<std::string_view>(bytes) : std::nullopt;
}

Amount Answer::count(std::size_t row, std::size_t event) const {
    cpcq_count number{};
    const unsigned bits = cpcq_row_count(answer_.get(), row, event, &number);
    return {joined(number), bits};
}

Amount Answer::idle(std::size_t row, std::size_t event) const {
    cpcq_count number{};
    const unsigned bits = cpcq_row_idle(answer_.get(), row, event, &number);
    return {joined(number), bits};
}

Amount Answer::charged(std::size_t row, std::size_t event) const {
    cpcq_count number{};
    const unsigned bits = cpcq_row_charged(answer_.get(), row, event, &number);
    return {joined(number), bits};
}

Amount Answer::total(std::size_t event, Amount (Answer::*read)(std::size_t, std::size_t) const) const {
    Amount sum;
    for (std::size_t row = 0; row < rows(); ++row) {
        const Amount amount = (this->*read)(row, event);
        sum.value += amount.value;
        sum.bits |= amount.counted() ? amount.bits : CPCQ_PARTIAL;
    }
    return sum.counted() ? sum : Amount{};
}

}  // namespace cpc::client
