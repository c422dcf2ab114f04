package io.cpc;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Counts over a period. An answer never changes, and is independent of its connection. */
public final class Answer {
    private final Map<String, Object> fields;
    private final List<Event> events;
    private final List<Row> rows;

    private Answer(Map<String, Object> fields, List<Event> events, List<Row> rows) {
        this.fields = fields;
        this.events = events;
        this.rows = List.copyOf(rows);
    }

    static Answer decode(byte[] reply, Query query) {
        Decoder decoder = new Decoder(reply);
        Map<String, Object> fields = decoder.map();
        List<Event> events = Fields.list(fields.get("events"), Event::new);
        List<String> names = events.stream().map(Event::name).toList();
        List<String> fieldNames = decoder.texts();
        List<Row> rows = new ArrayList<>();
        for (long left = decoder.number(); left > 0; left--) {
            rows.add(new Row(decoder, fieldNames, names));
        }
        return new Answer(fields, events, query.ofJvm() ? JvmThreads.name(rows) : rows);
    }

    /** Step by step, the busiest first. */
    public List<Row> rows() { return rows; }

    /** cpu-time (in nanoseconds), context-switches and migrations come first. */
    public List<Event> events() { return events; }

    public Instant start() { return Fields.time(Fields.map(fields.get("period")).get("start_ns")); }

    public Instant end() { return Fields.time(Fields.map(fields.get("period")).get("end_ns")); }

    /** How much of the period the daemon was counting, by a monotonic clock. */
    public Duration elapsed() { return Duration.ofNanos(Fields.number(fields.get("elapsed_ns"))); }

    /** Caveats about the numbers, as sentences to show to the user. */
    public List<String> notes() { return Fields.list(fields.get("notes"), Fields::text); }

    /** Every field of Answer in the daemon's varlink interface but the rows, as in {@link Status#fields}. */
    public Map<String, Object> fields() { return fields; }

    @Override
    public String toString() {
        return rows.size() + " rows from " + start() + " to " + end();
    }
}
