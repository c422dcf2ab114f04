#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "query/value.hpp"

namespace cpc::query {

/// A row's part of one of the answer's arrays.
struct Range {
    std::size_t first = 0;
    std::size_t size = 0;
};

/// A scalar member of a row.
struct Field {
    std::uint32_t name_id;
    cpcq_type type;  ///< CPCQ_INT (also for a bool), CPCQ_REAL or CPCQ_TEXT
    union {
        std::int64_t integer;
        double real;
        std::size_t text_offset;  ///< into the answer's `texts`
    };
};

struct Row {
    Range fields;  ///< sorted by name_id
    Range counts;
    Range idle;
    Range charged;
};

/// A row's "scaled" or "partial" mark. Rows may arrive before the list of events, so marks are applied last.
struct PendingMark {
    std::size_t row;
    std::string event;
    std::uint8_t bit;
};

/// Orders names so that most comparisons need not read them.
struct ShorterFirst {
    using is_transparent = void;
    bool operator()(std::string_view a, std::string_view b) const {
        return a.size() != b.size() ? a.size() < b.size() : a < b;
    }
};

}  // namespace cpc::query

/// Rows are kept in flat arrays: a tree of values would need a dozen allocations and ten times the memory for
/// each row.
struct cpcq_answer {
    cpcq_value info;
    std::vector<cpc::query::Row> rows;
    /// An id for each field name in the rows. Not a hash table, which crafted names could make slow.
    std::map<std::string, std::uint32_t, cpc::query::ShorterFirst> name_ids;
    std::vector<cpc::query::Field> fields;
    std::string texts;  ///< the text fields, each ended by NUL
    std::vector<cpc::Count> counts;
    std::vector<std::uint8_t> bits;  ///< for each of `counts`: CPCQ_COUNTED, CPCQ_SCALED and CPCQ_PARTIAL
    std::vector<cpc::query::PendingMark> marks;

    /// Completes the answer with `last`, its last piece less the rows. Throws Error unless every row has a
    /// count for each event.
    void finish(cpcq_value last);
};
