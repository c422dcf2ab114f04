#include "query/answer.hpp"

#include <algorithm>

#include "query/reply.hpp"

namespace {

using cpc::query::Cells;
using cpc::query::Row;

const Row* row_at(const cpcq_answer* answer, size_t row) {
    return row < cpcq_answer_rows(answer) ? &answer->rows[row] : nullptr;
}

unsigned read_cell(const cpcq_answer* answer, size_t row, Cells Row::*run, size_t event, cpcq_count* count) {
    const Row* found = row_at(answer, row);
    if (found == nullptr || event >= (found->*run).size) {
        return 0;
    }
    const size_t cell = (found->*run).first + event;
    if (answer->bits[cell] != 0 && count != nullptr) {
        *count = cpc::query::halves(answer->counts[cell]);
    }
    return answer->bits[cell];
}

}  // namespace

void cpcq_answer::finish(cpcq_value last) {
    using cpc::query::malformed;
    info = std::move(last);
    std::vector<std::string_view> events;
    while (const char* name = cpcq_answer_event_name(this, events.size())) {
        events.emplace_back(name);
    }
    if (events.size() <= CPCQ_MIGRATIONS || events.size() != cpcq_answer_events(this)) {
        throw malformed("its answer does not name the events");
    }
    for (Row& row : rows) {
        row.charged = row.charged.size != 0 ? row.charged : row.counts;
        if (row.counts.size != events.size() || row.charged.size != events.size() ||
            (row.idle.size != 0 && row.idle.size != events.size())) {
            throw malformed("a row does not have one count for each event");
        }
    }
    for (const cpc::query::Mark& mark : marks) {
        const size_t event = std::find(events.begin(), events.end(), mark.event) - events.begin();
        if (event == events.size()) {
            throw malformed("a row marks an event that the answer does not have");
        }
        for (const Cells& cells : {rows[mark.row].counts, rows[mark.row].idle, rows[mark.row].charged}) {
            if (cells.size != 0 && bits[cells.first + event] != 0) {
                bits[cells.first + event] |= mark.bit;
            }
        }
    }
    marks = std::vector<cpc::query::Mark>();
}

size_t cpcq_answer_rows(const cpcq_answer* answer) {
    return answer != nullptr ? answer->rows.size() : 0;
}

const cpcq_value* cpcq_answer_info(const cpcq_answer* answer) {
    return answer != nullptr ? &answer->info : nullptr;
}

size_t cpcq_answer_events(const cpcq_answer* answer) {
    return cpcq_value_size(cpcq_value_get(cpcq_answer_info(answer), "events"));
}

const char* cpcq_answer_event_name(const cpcq_answer* answer, size_t event) {
    const cpcq_value* events = cpcq_value_get(cpcq_answer_info(answer), "events");
    return cpcq_value_text(cpcq_value_get(cpcq_value_at(events, event), "name"));
}

void cpcq_answer_free(cpcq_answer* answer) {
    delete answer;
}

bool cpcq_row_int(const cpcq_answer* answer, size_t row, cpcq_field field, int64_t* value) {
    const Row* found = row_at(answer, row);
    if (found == nullptr || !found->has(field) || Row::is_text(field) || value == nullptr) {
        return false;
    }
    *value = found->fields[field];
    return true;
}

const char* cpcq_row_text(const cpcq_answer* answer, size_t row, cpcq_field field) {
    const Row* found = row_at(answer, row);
    if (found == nullptr || !found->has(field) || !Row::is_text(field)) {
        return nullptr;
    }
    return answer->texts.c_str() + found->fields[field];
}

unsigned cpcq_row_count(const cpcq_answer* answer, size_t row, size_t event, cpcq_count* count) {
    return read_cell(answer, row, &Row::counts, event, count);
}

unsigned cpcq_row_charged(const cpcq_answer* answer, size_t row, size_t event, cpcq_count* count) {
    return read_cell(answer, row, &Row::charged, event, count);
}

unsigned cpcq_row_idle(const cpcq_answer* answer, size_t row, size_t event, cpcq_count* count) {
    return read_cell(answer, row, &Row::idle, event, count);
}
