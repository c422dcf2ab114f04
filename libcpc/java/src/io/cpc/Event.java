package io.cpc;

import java.util.Map;
import java.util.Optional;

/** How well the daemon counts an event. */
public final class Event {
    private final String name;
    private final String state;
    private final String reason;
    private final double coverage;

    Event(Object value) {
        Map<String, Object> fields = Fields.map(value);
        name = Fields.text(fields.get("name"));
        state = Fields.text(fields.get("state"));
        reason = fields.get("reason") instanceof String text ? text : null;
        coverage = Fields.as(Number.class, fields.get("coverage")).doubleValue();
    }

    public String name() { return name; }

    /** "counting", "scaled", "paused" or "unavailable". */
    public String state() { return state; }

    /** Why the coverage is below 1. */
    public Optional<String> reason() { return Optional.ofNullable(reason); }

    /** The fraction of CPU time for which the event was on a counter. */
    public double coverage() { return coverage; }

    @Override
    public String toString() {
        return name + ": " + state + (reason == null ? "" : " (" + reason + ")");
    }
}
