#include "server/reply.hpp"

#include <algorithm>
#include <utility>

namespace cpc {
namespace {

constexpr std::size_t rows_per_piece = 256;

void write_counts(JsonWriter& writer, std::string_view key, const Counts& counts, const Quantities& events,
                  std::size_t QuantityColumns::*column = &QuantityColumns::raw) {
    writer.key(key).begin_array();
    for (const QuantityColumns& event : events) {
        write_count(writer, counts, event.*column);
    }
    writer.end_array();
}

void write_marked(JsonWriter& writer, std::string_view key, std::uint64_t columns, const Quantities& events) {
    if (columns == 0) {
        return;
    }
    writer.key(key).begin_array();
    for (const QuantityColumns& event : events) {
        if ((columns >> event.raw & 1) != 0) {
            writer.string(event.name);
        }
    }
    writer.end_array();
}

template <class Id>
void write_id(JsonWriter& writer, std::string_view key, const std::optional<Id>& id) {
    if (id) {
        writer.key(key).integer(static_cast<std::int64_t>(*id));
    }
}

/// Up to the opening of `rows`.
void write_head(JsonWriter& writer, const Answer& answer, const Quantities& events) {
    writer.begin_object().key("parameters").begin_object().key("answer").begin_object();
    write_span(writer.key("period"), answer.period);
    writer.key("elapsed_ns").integer(answer.elapsed.count());
    write_events(writer, events, answer.quality);
    if (answer.unattributed) {
        write_counts(writer, "unattributed", *answer.unattributed, events);
        write_counts(writer, "unattributed_charged", *answer.unattributed, events, &QuantityColumns::charged);
    }
    if (answer.resolution) {
        writer.key("resolution_ns").integer(answer.resolution->count());
    }
    if (answer.resolution || !answer.gaps.empty()) {
        writer.key("gaps").begin_array();
        for (const Span& gap : answer.gaps) {
            write_span(writer, gap);
        }
        writer.end_array();
    }
    writer.key("notes").strings(answer.notes).key("rows").begin_array();
}

void write_tail(JsonWriter& writer, bool unfinished, bool continues) {
    writer.end_array();
    if (unfinished) {
        writer.key("unfinished").boolean(true);
    }
    writer.end_object().end_object();
    if (continues) {
        writer.key("continues").boolean(true);
    }
    writer.end_object();
}

}  // namespace

void write_span(JsonWriter& writer, const Span& span) {
    writer.begin_object().key("start_ns").integer(span.start.time_since_epoch().count());
    writer.key("end_ns").integer(span.end.time_since_epoch().count()).end_object();
}

void write_row(JsonWriter& writer, const Row& row, const Quantities& events) {
    writer.begin_object();
    write_id(writer, "thread_id", row.thread);
    write_id(writer, "process_id", row.process);
    write_id(writer, "tid", row.tid);
    write_id(writer, "pid", row.pid);
    write_id(writer, "uid", row.uid);
    write_id(writer, "cpu", row.cpu);
    write_id(writer, "threads", row.threads);
    if (row.kind) {
        writer.key("kind").string(*row.kind);
    }
    if (row.name) {
        writer.bytes_member("name", *row.name);
    }
    if (row.command) {
        writer.bytes_member("command", *row.command);
    }
    if (row.cgroup) {
        writer.bytes_member("cgroup", *row.cgroup);
    }
    if (row.exited) {
        writer.key("exited").boolean(*row.exited);
    }
    if (row.other) {
        writer.key("other").boolean(true);
    }
    if (row.step) {
        write_span(writer.key("step"), *row.step);
    }
    write_counts(writer, "counts", row.counts, events);
    if (std::any_of(events.begin(), events.end(), [&](const QuantityColumns& event) {
            return row.counts[event.charged] != row.counts[event.raw];
        })) {
        write_counts(writer, "charged", row.counts, events, &QuantityColumns::charged);
    }
    if (row.idle) {
        write_counts(writer, "idle", *row.idle, events);
    }
    write_marked(writer, "scaled", row.counts.marks.scaled, events);
    write_marked(writer, "partial", row.counts.marks.counted & row.counts.marks.missed, events);
    writer.end_object();
}

void write_events(JsonWriter& writer, const Quantities& events, const std::vector<Quality>& quality) {
    writer.key("events").begin_array();
    for (const auto& [name, column, charged] : events) {
        const Quality event = column < quality.size() ? quality[column] : Quality{};
        writer.begin_object()
            .key("name")
            .string(name)
            .key("state")
            .string(name_of(event.state()))
            .key("reason");
        event.reason.empty() ? writer.null() : writer.string(event.reason);
        writer.key("coverage").real(event.coverage()).end_object();
    }
    writer.end_array();
}

void write_count(JsonWriter& writer, const Counts& counts, std::size_t column) {
    counts.marks.known(column) ? writer.count(counts[column]) : writer.null();
}

Reply::Reply(const std::string& parameters) {
    writer_.begin_object().key("parameters").verbatim(parameters).end_object();
}

Reply::Reply(const Refusal& refusal) {
    writer_.begin_object().key("error").string(refusal.error);
    writer_.key("parameters")
        .begin_object()
        .key(refusal.field)
        .string(refusal.value)
        .end_object()
        .end_object();
}

Reply::Reply(Answer answer, bool in_pieces, bool continues)
    : answer_(std::move(answer)),
      events_(quantities_in(answer_->layout)),
      in_pieces_(in_pieces),
      continues_(continues) {}

std::string Reply::next() {
    if (done_) {
        return {};
    }
    done_ = true;
    if (answer_) {
        if (next_row_ == 0 || in_pieces_) {
            write_head(writer_, *answer_, events_);
        }
        for (const std::size_t end = std::min(next_row_ + rows_per_piece, rows()); next_row_ < end;
             ++next_row_) {
            write_row(writer_, answer_->rows[next_row_], events_);
        }
        done_ = next_row_ == rows();
        if (!done_ && !in_pieces_) {
            return writer_.take();
        }
        write_tail(writer_, !done_, !done_ || continues_);
    }
    return writer_.end_message().take();
}

}  // namespace cpc
