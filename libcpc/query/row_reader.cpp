#include "query/row_reader.hpp"

#include <algorithm>
#include <limits>

#include "base/text.hpp"
#include "query/reply.hpp"

namespace cpc::query {

void RowReader::open(cpcq_type type) {
    if (++depth_ == 1) {
        member_ = {"rows"};
        expect(type == CPCQ_MAP);
        row_ = &answer_.rows.emplace_back();
    } else if (member_.kind == Kind::step) {
        expect(depth_ == 2 ? type == CPCQ_MAP : !step_field_);
    } else if (member_.kind == Kind::cells) {
        expect(depth_ == 2 && type == CPCQ_LIST);
        row_->*member_.cells = {answer_.bits.size(), 0};
    } else if (member_.kind != Kind::unknown) {
        expect(depth_ == 2 && type == CPCQ_LIST && member_.kind == Kind::mark);
    }
}

void RowReader::key(std::string_view name) {
    static constexpr std::array<Member, 22> members = {{
        {"thread_id", Kind::number, CPCQ_ROW_THREAD_ID},
        {"process_id", Kind::number, CPCQ_ROW_PROCESS_ID},
        {"tid", Kind::number, CPCQ_ROW_TID},
        {"pid", Kind::number, CPCQ_ROW_PID},
        {"uid", Kind::number, CPCQ_ROW_UID},
        {"cpu", Kind::number, CPCQ_ROW_CPU},
        {"name", Kind::text, CPCQ_ROW_NAME},
        {"command", Kind::text, CPCQ_ROW_COMMAND},
        {"cgroup", Kind::text, CPCQ_ROW_CGROUP},
        {"exited", Kind::number, CPCQ_ROW_EXITED},
        {"counts", Kind::cells, 0, &Row::counts},
        {"charged", Kind::cells, 0, &Row::charged},
        {"threads", Kind::number, CPCQ_ROW_THREADS},
        {"other", Kind::number, CPCQ_ROW_OTHER},
        {"kind", Kind::text, CPCQ_ROW_KIND},
        {"step", Kind::step},
        {"idle", Kind::cells, 0, &Row::idle},
        {"scaled", Kind::mark, CPCQ_SCALED},
        {"partial", Kind::mark, CPCQ_PARTIAL},
        {"name_hex", Kind::hex, CPCQ_ROW_NAME},
        {"command_hex", Kind::hex, CPCQ_ROW_COMMAND},
        {"cgroup_hex", Kind::hex, CPCQ_ROW_CGROUP},
    }};
    step_field_.reset();
    if (depth_ == 1) {
        const auto* found = std::find_if(members.begin(), members.end(), [&](const Member& member) {
            return member.name.size() == name.size() && member.name[0] == name[0] && member.name == name;
        });
        member_ = found != members.end() ? *found : Member{};
    } else if (depth_ == 2 && (name == "start_ns" || name == "end_ns")) {
        step_field_ = name == "start_ns" ? CPCQ_ROW_STEP_START_NS : CPCQ_ROW_STEP_END_NS;
    }
}

void RowReader::scalar(const Scalar& value) {
    if (depth_ == 0) {
        throw malformed("a row is not an object");
    }
    if (depth_ == 1 && value.type == CPCQ_NULL) {
        return;
    }
    switch (member_.kind) {
        case Kind::unknown:
            break;
        case Kind::number:
            add_number(member_.target, value);
            break;
        case Kind::text:
        case Kind::hex:
            add_text(value);
            break;
        case Kind::step:
            expect(depth_ > 1);
            if (step_field_) {
                add_number(*step_field_, value);
            }
            break;
        case Kind::cells:
            add_cell(row_->*member_.cells, value);
            break;
        case Kind::mark:
            expect(depth_ == 2 && value.type == CPCQ_TEXT);
            answer_.marks.push_back({answer_.rows.size() - 1, std::string(value.text),
                                     static_cast<std::uint8_t>(member_.target)});
            break;
    }
}

void RowReader::add_number(unsigned field, const Scalar& value) {
    expect((value.type == CPCQ_INT || value.type == CPCQ_BOOL) &&
           value.magnitude <= std::numeric_limits<std::int64_t>::max());
    row_->set(field, static_cast<std::int64_t>(value.magnitude) * (value.negative ? -1 : 1));
}

void RowReader::add_text(const Scalar& value) {
    expect(value.type == CPCQ_TEXT);
    // The _hex form has the true bytes, whichever of the two comes first.
    if (member_.kind == Kind::text && row_->has(member_.target)) {
        return;
    }
    row_->set(member_.target, static_cast<std::int64_t>(answer_.texts.size()));
    if (member_.kind == Kind::hex) {
        const auto bytes = from_hex(value.text);
        expect(bytes.has_value());
        answer_.texts += bytes.value_or("");
    } else {
        answer_.texts += value.text;
    }
    answer_.texts += '\0';
}

void RowReader::add_cell(Cells& cells, const Scalar& value) {
    expect(depth_ == 2 && (value.type == CPCQ_NULL || (value.type == CPCQ_INT && !value.negative)));
    answer_.counts.push_back(value.magnitude);
    answer_.bits.push_back(value.type == CPCQ_INT ? CPCQ_COUNTED : 0);
    ++cells.size;
}

void RowReader::reject() const {
    throw malformed(quote(member_.name) + " has a value of the wrong kind");
}

}  // namespace cpc::query
