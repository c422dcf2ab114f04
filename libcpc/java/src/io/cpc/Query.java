package io.cpc;

import java.time.Duration;
import java.time.Instant;
import java.util.EnumMap;
import java.util.Map;
import java.util.Objects;
import java.util.stream.LongStream;

/**
 * What to ask the daemon. A query never changes: each method returns a new one. All filters must match, and a
 * call refuses a query with an option that it would not heed.
 */
public final class Query {
    // In the order of cpcq_option.
    private enum Option { PID, TID, UID, CPU, NAME, CGROUP, EXITED, ACTIVE, INTERVAL, SINCE, UNTIL, STEP }

    private final Grouping by;
    private final boolean ofJvm;
    private final Map<Option, Object> options = new EnumMap<>(Option.class);

    private Query(Grouping by, boolean ofJvm) {
        this.by = Objects.requireNonNull(by, "grouping");
        this.ofJvm = ofJvm;
    }

    public static Query by(Grouping grouping) { return new Query(grouping, false); }

    /** This JVM's threads, its internal ones included, by their full Java names. For totals and watch. */
    public static Query jvmThreads() {
        return new Query(Grouping.THREAD, true).with(Option.PID, ProcessHandle.current().pid());
    }

    public Query pid(long pid) {
        requireNotOfJvm("a pid");
        return with(Option.PID, pid);
    }

    public Query tid(long tid) { return with(Option.TID, tid); }

    public Query uid(long uid) { return with(Option.UID, uid); }

    /** For {@link Grouping#CORE}, which takes no other filter. */
    public Query cpu(int cpu) { return with(Option.CPU, (long) cpu); }

    /** A whole name as the kernel has it: the thread's when grouping by thread, else the process's. */
    public Query name(Name name) {
        requireNotOfJvm("a name");
        return with(Option.NAME, name.terminated());
    }

    /** That cgroup and all below it. */
    public Query cgroup(Name path) { return with(Option.CGROUP, path.terminated()); }

    /** For totals and watch: adds the threads or processes that have exited. */
    public Query withExited() { return with(Option.EXITED, 1L); }

    /** For watch: leaves out those that did not run. */
    public Query onlyActive() { return with(Option.ACTIVE, 1L); }

    /** For history: the rollups that ended after that time. */
    public Query since(Instant time) { return with(Option.SINCE, nanoseconds(time)); }

    /** For history: the rollups that ended no later than that time. */
    public Query until(Instant time) { return with(Option.UNTIL, nanoseconds(time)); }

    /** For history: a set of rows for each multiple of {@code step} since 1970. */
    public Query step(Duration step) { return with(Option.STEP, nanoseconds(step, step)); }

    Query every(Duration interval) { return with(Option.INTERVAL, nanoseconds(interval, interval)); }

    boolean ofJvm() { return ofJvm; }

    void requireNotOfJvm(String what) {
        if (ofJvm) {
            throw new IllegalArgumentException(
                "Query.jvmThreads() does not go with " + what + ". Use Query.by(Grouping.THREAD).");
        }
    }

    int grouping() { return by.ordinal(); }

    long[] numbers() {
        LongStream.Builder pairs = LongStream.builder();
        options.forEach((option, value) -> {
            if (value instanceof Long number) {
                pairs.add(option.ordinal()).add(number);
            }
        });
        return pairs.build().toArray();
    }

    byte[][] texts() {
        byte[][] texts = new byte[Option.values().length][];
        options.forEach((option, value) -> {
            if (value instanceof byte[] text) {
                texts[option.ordinal()] = text;
            }
        });
        return texts;
    }

    private Query with(Option option, Object value) {
        Query copy = new Query(by, ofJvm);
        copy.options.putAll(options);
        copy.options.put(option, value);
        return copy;
    }

    private static long nanoseconds(Instant time) {
        return nanoseconds(Duration.ofSeconds(time.getEpochSecond(), time.getNano()), time);
    }

    private static long nanoseconds(Duration span, Object given) {
        try {
            return span.toNanos();
        } catch (ArithmeticException tooLong) {
            throw new IllegalArgumentException(given + " does not fit 64 bits of nanoseconds", tooLong);
        }
    }
}
