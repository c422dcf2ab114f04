#include "querying/session/daemon_table.hpp"

#include "base/error.hpp"

namespace cpc::client {
namespace {

WallTime time_at(std::int64_t nanoseconds) {
    return WallTime(Duration(nanoseconds));
}

class DaemonRows : public RowStore {
public:
    explicit DaemonRows(cpcq_answer* answer) : answer_(answer, cpcq_answer_free) {}

    std::size_t size() const override { return cpcq_answer_rows(answer_.get()); }

    Head head(std::size_t row) const override {
        Head head = {.omitted = static_cast<std::uint64_t>(number(row, "omitted").value_or(0))};
        head.kind = head.omitted != 0                  ? Row::Kind::rest
                    : number(row, "other") == 1        ? Row::Kind::folded
                    : number(row, "unattributed") == 1 ? Row::Kind::unattributed
                                                       : Row::Kind::keyed;
        if (const auto start = number(row, "step.start_ns")) {
            head.step = {time_at(*start), time_at(number(row, "step.end_ns").value_or(0))};
        }
        cpcq_row_get_real(answer_.get(), row, "decayed", &head.decayed);
        return head;
    }

    FieldValue field(std::size_t row, const char* name) const override {
        if (const auto value = number(row, name)) {
            return *value;
        }
        const char* bytes = cpcq_row_get_text(answer_.get(), row, name);
        return bytes != nullptr ? FieldValue(std::string(bytes)) : FieldValue();
    }

    Amount amount(std::size_t row, std::size_t event, Part part) const override {
        const auto read = part == Part::raw    ? cpcq_row_count
                          : part == Part::idle ? cpcq_row_idle
                                               : cpcq_row_charged;
        cpcq_count count{};
        const unsigned bits = read(answer_.get(), row, event, &count);
        return bits == 0 ? Amount::unknown()
                         : Amount{joined(count), {1, (bits & CPCQ_PARTIAL) != 0, (bits & CPCQ_SCALED) != 0}};
    }

private:
    std::optional<std::int64_t> number(std::size_t row, const char* name) const {
        std::int64_t value = 0;
        return cpcq_row_get_int(answer_.get(), row, name, &value) ? std::optional(value) : std::nullopt;
    }

    std::unique_ptr<cpcq_answer, void (*)(cpcq_answer*)> answer_;
};

Span span_in(const Value& span) {
    return {time_at(span["start_ns"].integer().value_or(0)), time_at(span["end_ns"].integer().value_or(0))};
}

std::vector<Amount> amounts_in(const Value& list) {
    std::vector<Amount> amounts;
    for (const Value& count : list.members()) {
        amounts.push_back(count.is_null() ? Amount::unknown() : Amount{count.count().value_or(0), {1}});
    }
    return amounts;
}

std::vector<std::string> texts_in(const Value& list) {
    std::vector<std::string> texts;
    for (const Value& text : list.members()) {
        texts.push_back(text.text());
    }
    return texts;
}

}  // namespace

Table table_of(cpcq_answer* answer, Origin origin) {
    const auto store = std::make_shared<DaemonRows>(answer);
    const Value info(cpcq_answer_info(answer));
    Table table = {.origin = origin,
                   .period = span_in(info["period"]),
                   .elapsed = Duration(info["elapsed_ns"].integer().value_or(0)),
                   .events = events_of(info["events"]),
                   .unattributed = amounts_in(info["unattributed"]),
                   .unattributed_charged = amounts_in(info["unattributed_charged"]),
                   .notes = texts_in(info["notes"]),
                   .keys = texts_in(info["keys"]),
                   .total_rows = static_cast<std::size_t>(info["total_rows"].integer().value_or(0)),
                   .store = store};
    if (table.keys.empty()) {
        throw Error("read the answer", "the running cpcd is older than this program", 0, "Restart cpcd.");
    }
    if (const auto resolution = info["resolution_ns"].integer()) {
        table.resolution = Duration(*resolution);
    }
    for (const Value& gap : info["gaps"].members()) {
        table.gaps.push_back(span_in(gap));
    }
    for (const Value& column : info["columns"].members()) {
        table.columns.push_back({column["name"].text(), FieldType::text});
        for (const FieldType type : {FieldType::number, FieldType::uid, FieldType::flag}) {
            table.columns.back().type =
                column["type"].text() == name_of(type) ? type : table.columns.back().type;
        }
    }
    return table;
}

}  // namespace cpc::client
