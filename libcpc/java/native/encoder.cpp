#include "encoder.hpp"

#include <endian.h>

#include <bit>
#include <span>
#include <string_view>
#include <vector>

#include "query/answer.hpp"

namespace cpc::java {
namespace {

void put_tag(std::string& out, unsigned tag) {
    out += static_cast<char>(tag);
}

void put_number(std::string& out, std::uint64_t number) {
    const std::uint64_t big_endian = htobe64(number);
    out.append(reinterpret_cast<const char*>(&big_endian), sizeof big_endian);
}

void put_text(std::string& out, std::string_view text) {
    put_number(out, text.size());
    out += text;
}

void put_count(std::string& out, const cpcq_count& count) {
    put_number(out, count.high);
    put_number(out, count.low);
}

void put_value(std::string& out, const cpcq_value* value) {
    const cpcq_type type = cpcq_value_type(value);
    std::int64_t number = 0;
    cpcq_count count{};
    double real = 0;
    if (cpcq_value_int(value, &number)) {
        put_tag(out, type);
        put_tag(out, type == CPCQ_INT || number != 0);
        if (type == CPCQ_INT) {
            put_number(out, number);
        }
    } else if (cpcq_value_count(value, &count)) {
        put_tag(out, type);
        put_tag(out, 0);
        put_count(out, count);
    } else if (cpcq_value_real(value, &real)) {
        put_tag(out, CPCQ_REAL);
        put_number(out, std::bit_cast<std::uint64_t>(real));
    } else if (type == CPCQ_TEXT) {
        put_tag(out, type);
        put_text(out, cpcq_value_text(value));
    } else if (type == CPCQ_LIST || type == CPCQ_MAP) {
        put_tag(out, type);
        put_number(out, cpcq_value_size(value));
        for (std::size_t i = 0; i < cpcq_value_size(value); ++i) {
            if (type == CPCQ_MAP) {
                put_text(out, cpcq_value_key(value, i));
            }
            put_value(out, cpcq_value_at(value, i));
        }
    } else {
        put_tag(out, CPCQ_NULL);
    }
}

void put_row(std::string& out, const cpcq_answer* answer, std::size_t row, std::size_t events) {
    const query::Range fields = answer->rows[row].fields;
    put_number(out, fields.size);
    for (const query::Field& field : std::span(answer->fields).subspan(fields.first, fields.size)) {
        put_number(out, field.name_id);
        put_tag(out, field.type);
        if (field.type == CPCQ_TEXT) {
            put_text(out, &answer->texts[field.text_offset]);
        } else {
            put_number(out, field.type == CPCQ_INT ? field.integer : std::bit_cast<std::int64_t>(field.real));
        }
    }
    for (const auto read : {cpcq_row_count, cpcq_row_idle, cpcq_row_charged}) {
        for (std::size_t event = 0; event < events; ++event) {
            cpcq_count count{};
            const unsigned bits = read(answer, row, event, &count);
            put_tag(out, bits);
            if (bits != 0) {
                put_count(out, count);
            }
        }
    }
}

}  // namespace

std::string encode(const cpcq_value* value) {
    std::string out;
    put_value(out, value);
    return out;
}

std::string encode(const cpcq_answer* answer) {
    std::string out = encode(cpcq_answer_info(answer));
    std::vector<std::string_view> field_names(answer->name_ids.size());
    for (const auto& [name, id] : answer->name_ids) {
        field_names[id] = name;
    }
    put_number(out, field_names.size());
    for (const std::string_view name : field_names) {
        put_text(out, name);
    }
    const std::size_t events = cpcq_answer_events(answer);
    put_number(out, cpcq_answer_rows(answer));
    for (std::size_t row = 0; row < cpcq_answer_rows(answer); ++row) {
        put_row(out, answer, row, events);
    }
    return out;
}

}  // namespace cpc::java
