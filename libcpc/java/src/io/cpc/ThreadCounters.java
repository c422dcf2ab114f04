package io.cpc;

import java.nio.LongBuffer;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Counts events on one thread: with perf events where it can, and otherwise through the daemon. Clocks alone
 * go to the daemon first.
 *
 * <pre>{@code
 * long[] counts = new long[2];
 * try (ThreadCounters counters = ThreadCounters.open("cpu-time", "instructions:u")) {
 *     work();
 *     counters.sample(counts);
 * }
 * }</pre>
 */
public final class ThreadCounters implements AutoCloseable {
    private final Thread owner = Thread.currentThread();
    private final AtomicBoolean closed = new AtomicBoolean();
    private final List<String> events;
    private final BoundSet set;
    private final int[] columns;
    private final long[] atOpen;

    private ThreadCounters(List<String> events) {
        this.events = events;
        columns = new int[events.size()];
        atOpen = new long[events.size()];
        set = BoundSet.acquire(events);
        for (int i = 0; i < columns.length; i++) {
            columns[i] = set.indexOf(events.get(i));
        }
    }

    /**
     * Starts counting from zero. Counters nest: while some are open on a thread, more may be opened for any
     * of the events that the first ones have.
     *
     * @throws CpcException if an event is unknown or cannot be counted
     * @throws IllegalStateException if the thread is counting other events, or is a virtual one
     */
    public static ThreadCounters open(String... events) {
        List<String> names = List.of(events);
        if (names.isEmpty()) {
            throw new IllegalArgumentException("name at least one event, such as \"cpu-time\"");
        }
        // Java 17 has no Thread.isVirtual.
        if (Thread.currentThread().getClass().getName().equals("java.lang.VirtualThread")) {
            throw new IllegalStateException(
                "a virtual thread has no counters of its own. Use a platform thread.");
        }
        ThreadCounters counters = new ThreadCounters(names);
        try {
            counters.sample(counters.atOpen);
        } catch (CpcException failure) {
            counters.close();
            throw failure;
        }
        return counters;
    }

    public List<String> events() { return events; }

    /**
     * Writes what each event has gained since {@link #open} to the start of {@code counts}, in the order of
     * {@link #events}. It allocates nothing, and leaves {@code counts} alone if it fails.
     *
     * @throws CpcException if the counts can no longer be known
     * @throws IllegalStateException if these counters are closed, or were opened by another thread
     */
    public void sample(long[] counts) {
        if (closed.get()) {
            throw new IllegalStateException("these counters have been closed");
        }
        if (Thread.currentThread() != owner) {
            throw new IllegalStateException("only the thread that opened these counters can sample them");
        }
        if (counts.length < columns.length) {
            throw new IllegalArgumentException(
                "an array of " + counts.length + " is too short for " + columns.length + " events");
        }
        LongBuffer totals = set.sample();
        for (int i = 0; i < columns.length; i++) {
            counts[i] = totals.get(columns[i]) - atOpen[i];
        }
    }

    /** Any thread may close the counters. Closing again does nothing. */
    @Override
    public void close() {
        if (closed.compareAndSet(false, true)) {
            set.release(owner);
        }
    }
}
