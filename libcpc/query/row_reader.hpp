#pragma once

#include <string_view>

#include "query/answer.hpp"

namespace cpc::query {

/// A JSON value that has no members.
struct Scalar {
    cpcq_type type = CPCQ_NULL;
    bool negative = false;
    Count magnitude = 0;
    double real = 0;
    std::string_view text;
};

/// Adds rows to an answer, from the tokens between the brackets of "rows". It passes over the fields that a
/// later daemon may add, and throws Error at a known field of the wrong type.
class RowReader {
public:
    explicit RowReader(cpcq_answer& answer) : answer_(answer) {}

    void open(cpcq_type type);
    void close() { --depth_; }
    void key(std::string_view name);
    void scalar(const Scalar& value);

    bool between_rows() const { return depth_ == 0; }

private:
    enum class Kind { unknown, number, text, hex, step, cells, mark };
    struct Member {
        std::string_view name;
        Kind kind = Kind::unknown;
        unsigned target = 0;  ///< a cpcq_field, or a mark's bit
        Cells Row::*cells = nullptr;
    };

    void add_number(unsigned field, const Scalar& value);
    void add_text(const Scalar& value);
    void add_cell(Cells& cells, const Scalar& value);
    void expect(bool holds) const {
        if (!holds) {
            reject();
        }
    }
    [[noreturn]] void reject() const;

    cpcq_answer& answer_;
    Row* row_ = nullptr;
    int depth_ = 0;
    Member member_;
    std::optional<cpcq_field> step_field_;
};

}  // namespace cpc::query
