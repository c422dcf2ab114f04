#include "query/answer.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "query/reply.hpp"

namespace {

using cpc::query::Field;
using cpc::query::Range;
using cpc::query::Row;

const Row* row_at(const cpcq_answer* answer, size_t row) {
    return row < cpcq_answer_rows(answer) ? &answer->rows[row] : nullptr;
}

const char* event_name(const cpcq_value* events, size_t event) {
    return cpcq_value_text(cpcq_value_get(cpcq_value_at(events, event), "name"));
}

/// The name that a cpcq_field stands for, or null.
const char* field_name(cpcq_field field) {
    static constexpr std::array names = {"thread_id",   "process_id", "tid",     "pid",    "uid",
                                         "cpu",         "threads",    "exited",  "other",  "step.start_ns",
                                         "step.end_ns", "name",       "command", "cgroup", "kind"};
    return static_cast<unsigned>(field) < names.size() ? names.at(field) : nullptr;
}

const Field* find_field(const cpcq_answer* answer, size_t row, const char* name) {
    const Row* found = row_at(answer, row);
    if (found == nullptr || name == nullptr) {
        return nullptr;
    }
    const auto named = answer->name_ids.find(std::string_view(name));
    if (named == answer->name_ids.end()) {
        return nullptr;
    }
    const auto fields = std::span(answer->fields).subspan(found->fields.first, found->fields.size);
    const auto field =
        std::ranges::partition_point(fields, [&](const Field& each) { return each.name_id < named->second; });
    return field != fields.end() && field->name_id == named->second ? &*field : nullptr;
}

unsigned read_count(const cpcq_answer* answer, size_t row, Range Row::*range, size_t event,
                    cpcq_count* count) {
    const Row* found = row_at(answer, row);
    if (found == nullptr || event >= (found->*range).size) {
        return 0;
    }
    const size_t index = (found->*range).first + event;
    if (answer->bits[index] != 0 && count != nullptr) {
        *count = cpc::query::halves(answer->counts[index]);
    }
    return answer->bits[index];
}

}  // namespace

void cpcq_answer::finish(cpcq_value last) {
    using cpc::query::malformed;
    info = std::move(last);
    const cpcq_value* events = cpcq_value_get(&info, "events");
    const size_t event_count = cpcq_value_size(events);
    std::multimap<std::string_view, size_t> event_indexes;
    while (const char* name = event_name(events, event_indexes.size())) {
        event_indexes.emplace(name, event_indexes.size());
    }
    if (event_count <= CPCQ_MIGRATIONS || event_count != event_indexes.size()) {
        throw malformed("its answer does not name the events");
    }
    for (Row& row : rows) {
        row.charged = row.charged.size != 0 ? row.charged : row.counts;
        if (row.counts.size != event_count || row.charged.size != event_count ||
            (row.idle.size != 0 && row.idle.size != event_count)) {
            throw malformed("a row does not have one count for each event");
        }
    }
    for (const cpc::query::PendingMark& mark : marks) {
        const auto event = event_indexes.find(mark.event);
        if (event == event_indexes.end()) {
            throw malformed("a row marks an event that the answer does not have");
        }
        for (const Range& range : {rows[mark.row].counts, rows[mark.row].idle, rows[mark.row].charged}) {
            if (range.size != 0 && bits[range.first + event->second] != 0) {
                bits[range.first + event->second] |= mark.bit;
            }
        }
    }
    marks = std::vector<cpc::query::PendingMark>();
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
    return event_name(cpcq_value_get(cpcq_answer_info(answer), "events"), event);
}

void cpcq_answer_free(cpcq_answer* answer) {
    delete answer;
}

bool cpcq_row_get_int(const cpcq_answer* answer, size_t row, const char* field, int64_t* value) {
    const Field* found = find_field(answer, row, field);
    if (found == nullptr || found->type != CPCQ_INT || value == nullptr) {
        return false;
    }
    *value = found->integer;
    return true;
}

bool cpcq_row_get_real(const cpcq_answer* answer, size_t row, const char* field, double* value) {
    const Field* found = find_field(answer, row, field);
    if (found == nullptr || found->type == CPCQ_TEXT || value == nullptr) {
        return false;
    }
    *value = found->type == CPCQ_REAL ? found->real : static_cast<double>(found->integer);
    return true;
}

const char* cpcq_row_get_text(const cpcq_answer* answer, size_t row, const char* field) {
    const Field* found = find_field(answer, row, field);
    return found != nullptr && found->type == CPCQ_TEXT ? &answer->texts[found->text_offset] : nullptr;
}

bool cpcq_row_int(const cpcq_answer* answer, size_t row, cpcq_field field, int64_t* value) {
    return cpcq_row_get_int(answer, row, field_name(field), value);
}

const char* cpcq_row_text(const cpcq_answer* answer, size_t row, cpcq_field field) {
    return cpcq_row_get_text(answer, row, field_name(field));
}

unsigned cpcq_row_count(const cpcq_answer* answer, size_t row, size_t event, cpcq_count* count) {
    return read_count(answer, row, &Row::counts, event, count);
}

unsigned cpcq_row_charged(const cpcq_answer* answer, size_t row, size_t event, cpcq_count* count) {
    return read_count(answer, row, &Row::charged, event, count);
}

unsigned cpcq_row_idle(const cpcq_answer* answer, size_t row, size_t event, cpcq_count* count) {
    return read_count(answer, row, &Row::idle, event, count);
}
