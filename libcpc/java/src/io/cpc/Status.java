package io.cpc;

import java.util.List;
import java.util.Map;

/** The daemon's status at one moment. */
public final class Status {
    private final Map<String, Object> fields;

    Status(Map<String, Object> fields) { this.fields = fields; }

    public String version() { return Fields.text(fields.get("version")); }

    public List<Event> events() { return Fields.list(fields.get("events"), Event::new); }

    public List<String> warnings() { return Fields.list(fields.get("warnings"), Fields::text); }

    /**
     * Every field of Status in the daemon's varlink interface. A value is a Map, a List, a String, a Boolean,
     * a BigInteger if it is whole, a Double, or null.
     */
    public Map<String, Object> fields() { return fields; }

    @Override
    public String toString() {
        return fields.toString();
    }
}
