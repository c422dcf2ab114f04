#include "query/value.hpp"

#include <algorithm>
#include <charconv>
#include <limits>

namespace cpc::query {

std::optional<std::int64_t> Scalar::to_int() const {
    if ((type != CPCQ_INT && type != CPCQ_BOOL) ||
        magnitude > Count{std::numeric_limits<std::int64_t>::max()} + (negative ? 1 : 0)) {
        return std::nullopt;
    }
    return static_cast<std::int64_t>(negative ? -magnitude : magnitude);
}

double Scalar::to_real() const {
    return type == CPCQ_REAL ? real : static_cast<double>(magnitude) * (negative ? -1 : 1);
}

cpcq_value extract(cpcq_value& map, const char* key) {
    const auto found =
        std::ranges::find_if(map.members, [&](const cpcq_value& member) { return member.key == key; });
    if (found == map.members.end()) {
        return {};
    }
    cpcq_value member = std::move(*found);
    map.members.erase(found);
    return member;
}

bool flag(const cpcq_value& map, const char* key) {
    std::int64_t number = 0;
    return cpcq_value_int(cpcq_value_get(&map, key), &number) && number != 0;
}

}  // namespace cpc::query

char* cpcq_count_format(const cpcq_count* count, char* text) {
    if (count == nullptr || text == nullptr) {
        return nullptr;
    }
    *std::to_chars(text, text + CPCQ_COUNT_TEXT_SIZE - 1, cpc::Count{count->high} << 64 | count->low).ptr = 0;
    return text;
}

cpcq_type cpcq_value_type(const cpcq_value* value) {
    return value != nullptr ? value->type : CPCQ_NULL;
}

const cpcq_value* cpcq_value_get(const cpcq_value* map, const char* key) {
    if (cpcq_value_type(map) != CPCQ_MAP || key == nullptr) {
        return nullptr;
    }
    for (const cpcq_value& member : map->members) {
        if (member.key == key) {
            return &member;
        }
    }
    return nullptr;
}

size_t cpcq_value_size(const cpcq_value* value) {
    return value != nullptr ? value->members.size() : 0;
}

const cpcq_value* cpcq_value_at(const cpcq_value* value, size_t index) {
    return index < cpcq_value_size(value) ? &value->members[index] : nullptr;
}

const char* cpcq_value_key(const cpcq_value* map, size_t index) {
    const cpcq_value* member = cpcq_value_at(map, index);
    return member != nullptr && map->type == CPCQ_MAP ? member->key.c_str() : nullptr;
}

bool cpcq_value_int(const cpcq_value* value, int64_t* number) {
    const auto integer = value != nullptr ? value->to_int() : std::nullopt;
    if (!integer || number == nullptr) {
        return false;
    }
    *number = *integer;
    return true;
}

bool cpcq_value_count(const cpcq_value* value, cpcq_count* count) {
    if (cpcq_value_type(value) != CPCQ_INT || value->negative || count == nullptr) {
        return false;
    }
    *count = cpc::query::halves(value->magnitude);
    return true;
}

bool cpcq_value_real(const cpcq_value* value, double* number) {
    const cpcq_type type = cpcq_value_type(value);
    if ((type != CPCQ_INT && type != CPCQ_REAL) || number == nullptr) {
        return false;
    }
    *number = value->to_real();
    return true;
}

const char* cpcq_value_text(const cpcq_value* value) {
    return cpcq_value_type(value) == CPCQ_TEXT ? value->text.c_str() : nullptr;
}

void cpcq_value_free(cpcq_value* value) {
    delete value;
}
