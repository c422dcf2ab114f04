#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "ledger/answer.hpp"
#include "model/layout.hpp"
#include "server/call.hpp"
#include "wire/json_writer.hpp"

namespace cpc {

/// The members that the rows of one answer have.
struct RowFormat {
    RowFormat(const Query& query, const Answer& answer);

    Grouping by;
    std::vector<KeyColumn> columns;
    Quantities events;
    bool decayed;
    bool all_labels = false;
};

/// What is to be sent for one call, or for one interval of a stream. An answer is turned into text a
/// piece at a time, as the client reads it, so that a long one holds up nobody.
class Reply {
public:
    /// `parameters` is a JSON object.
    explicit Reply(const std::string& parameters);
    explicit Reply(const Refusal& refusal);
    /// `in_pieces`: the client takes several replies. `continues`: more answers follow this one.
    Reply(const Query& query, Answer answer, bool in_pieces, bool continues);

    /// The next bytes to send; empty once there are none.
    std::string next();

    /// Whether this is the last reply to its call.
    bool ends_call() const { return !continues_; }
    std::size_t rows() const { return answer_ ? answer_->rows.size() : 0; }

    /// Passed with the first bytes.
    std::vector<Descriptor> descriptors;

private:
    JsonWriter writer_;
    std::optional<Answer> answer_;
    std::optional<RowFormat> format_;
    std::size_t next_row_ = 0;
    bool in_pieces_ = false;
    bool continues_ = false;
    bool done_ = false;
};

void write_span(JsonWriter& writer, const Span& span);
void write_row(JsonWriter& writer, const Row& row, const RowFormat& format);
/// The interface's `events` member.
void write_events(JsonWriter& writer, const Quantities& events, const std::vector<Quality>& quality);
/// A number, or null if it was not counted.
void write_count(JsonWriter& writer, const Counts& counts, std::size_t column);

}  // namespace cpc
