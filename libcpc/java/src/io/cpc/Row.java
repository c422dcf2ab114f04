package io.cpc;

import java.math.BigInteger;
import java.time.Instant;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.StringJoiner;

/**
 * The counts of one thread, process, core or other group. Which fields it has follows from the grouping. The
 * methods that take an event's name throw IllegalArgumentException if the answer has no such event.
 */
public final class Row {
    // In the order of cpcq_field, which has no JAVA_THREAD_ID.
    private enum Field {
        THREAD_ID,
        PROCESS_ID,
        TID,
        PID,
        UID,
        CPU,
        THREADS,
        EXITED,
        OTHER,
        STEP_START,
        STEP_END,
        NAME,
        COMMAND,
        CGROUP,
        KIND,
        JAVA_THREAD_ID
    }

    private static final Field[] FIELDS = Field.values();
    private static final int SCALED = 2, PARTIAL = 4;

    private final Map<Field, Object> fields = new EnumMap<>(Field.class);
    private final List<String> events;
    // Each event's count, then the idle ones, then the charged ones.
    private final BigInteger[] counts;
    private final byte[] marks;

    Row(Decoder decoder, List<String> events) {
        for (int tag = decoder.tag(); tag >= 0; tag = decoder.tag()) {
            fields.put(FIELDS[tag], tag < Field.NAME.ordinal() ? decoder.number() : Name.of(decoder.bytes()));
        }
        this.events = events;
        counts = new BigInteger[3 * events.size()];
        marks = new byte[counts.length];
        for (int i = 0; i < counts.length; i++) {
            marks[i] = (byte) decoder.tag();
            counts[i] = marks[i] == 0 ? null : decoder.count();
        }
    }

    // Only before the row's answer is made.
    void identify(String name, Long javaThreadId) {
        fields.put(Field.NAME, Name.of(name));
        fields.compute(Field.JAVA_THREAD_ID, (field, absent) -> javaThreadId);
    }

    /** Empty if the event was not counted, which is not zero. A core's count is that of its busy time. */
    public Optional<BigInteger> count(String event) { return Optional.ofNullable(counts[indexOf(event)]); }

    /** For a core, the rest of its count. */
    public Optional<BigInteger> idle(String event) {
        return Optional.ofNullable(counts[events.size() + indexOf(event)]);
    }

    /**
     * What is charged of the count: time and cycles are split among the SMT siblings that were busy, and
     * multiplied by the core's weight. Other events are charged in full.
     */
    public Optional<BigInteger> charged(String event) {
        return Optional.ofNullable(counts[2 * events.size() + indexOf(event)]);
    }

    /** Whether the count is an estimate. */
    public boolean isScaled(String event) { return (marks[indexOf(event)] & SCALED) != 0; }

    /** Whether the event was counted for only a part of the row's time. */
    public boolean isPartial(String event) { return (marks[indexOf(event)] & PARTIAL) != 0; }

    /** Whether this is the sum of rows whose keys are no longer kept. */
    public boolean isOther() { return number(Field.OTHER).orElse(0) != 0; }

    /** The daemon's own id, which unlike a tid is not reused within a boot. */
    public OptionalLong threadId() { return number(Field.THREAD_ID); }

    /** The daemon's own id, which unlike a pid is not reused within a boot. */
    public OptionalLong processId() { return number(Field.PROCESS_ID); }

    /** For {@link Query#jvmThreads}: what {@link Thread#getId} returns. */
    public OptionalLong javaThreadId() { return number(Field.JAVA_THREAD_ID); }

    public OptionalLong tid() { return number(Field.TID); }

    public OptionalLong pid() { return number(Field.PID); }

    public OptionalLong uid() { return number(Field.UID); }

    public OptionalLong cpu() { return number(Field.CPU); }

    /** How many threads the process has; once it has exited, how many it had in all. */
    public OptionalLong threads() { return number(Field.THREADS); }

    public Optional<Boolean> exited() { return field(Field.EXITED).map(flag -> (Long) flag != 0); }

    public Optional<Instant> stepStart() { return time(Field.STEP_START); }

    public Optional<Instant> stepEnd() { return time(Field.STEP_END); }

    public Optional<Name> name() { return field(Field.NAME).map(name -> (Name) name); }

    /** The name of a thread's process. */
    public Optional<Name> command() { return field(Field.COMMAND).map(name -> (Name) name); }

    public Optional<Name> cgroup() { return field(Field.CGROUP).map(name -> (Name) name); }

    /** The kind of a core, such as "performance". */
    public Optional<String> kind() { return field(Field.KIND).map(Object::toString); }

    @Override
    public String toString() {
        StringJoiner text = new StringJoiner(", ", fields + " {", "}");
        for (int i = 0; i < events.size(); i++) {
            text.add(events.get(i) + "=" + (isScaled(events.get(i)) ? "~" : "")
                + Objects.toString(counts[i], "unknown") + (isPartial(events.get(i)) ? "*" : ""));
        }
        return text.toString();
    }

    private int indexOf(String event) {
        int index = events.indexOf(Objects.requireNonNull(event, "event"));
        if (index < 0) {
            throw new IllegalArgumentException("the answer has no event \"" + event + "\", only " + events);
        }
        return index;
    }

    private Optional<Object> field(Field field) { return Optional.ofNullable(fields.get(field)); }

    private OptionalLong number(Field field) {
        return fields.get(field) instanceof Long number ? OptionalLong.of(number) : OptionalLong.empty();
    }

    private Optional<Instant> time(Field field) {
        return field(field).map(nanoseconds -> Instant.EPOCH.plusNanos((Long) nanoseconds));
    }
}
