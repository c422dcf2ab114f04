package io.cpc;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * The one set that libcpc allows a thread, shared by all of its open ThreadCounters. Java holds no pointer to
 * it: native calls reach only the calling thread's set, which is freed when that thread ends.
 */
final class BoundSet {
    // Not a ThreadLocal, since some pools clear those between tasks.
    private static final Map<Thread, BoundSet> BY_THREAD = Collections.synchronizedMap(new WeakHashMap<>());

    private final List<String> events;
    // Direct, since copying into an array from native code would cost as much as the sample.
    private final LongBuffer counts;
    private final AtomicInteger users = new AtomicInteger();

    private BoundSet(List<String> events) {
        this.events = events;
        counts = ByteBuffer.allocateDirect(Long.BYTES * events.size())
                     .order(ByteOrder.nativeOrder())
                     .asLongBuffer();
    }

    /** The calling thread's set, with those events in it. */
    static BoundSet acquire(List<String> events) {
        Thread thread = Thread.currentThread();
        BoundSet set = BY_THREAD.get(thread);
        if (set == null || set.users.get() == 0) {
            set = new BoundSet(events.stream().distinct().toList());
            byte[][] names = new byte[set.events.size()][];
            for (int i = 0; i < names.length; i++) {
                names[i] = Name.of(set.events.get(i)).terminated();
            }
            Native.load();
            Native.bind(names, set.counts);
            BY_THREAD.put(thread, set);
        } else if (!set.events.containsAll(events)) {
            // Binding anew would lose what the open counters gain meanwhile.
            throw new IllegalStateException("cannot count " + events + " while this thread counts "
                + set.events + ". Close its counters first, or open the outer ones with every event.");
        }
        set.users.incrementAndGet();
        return set;
    }

    int indexOf(String event) { return events.indexOf(event); }

    /** For the set's own thread. The buffer is good until the next call. */
    LongBuffer sample() {
        Native.sample();
        return counts;
    }

    /** After a last release by another thread, the set stays bound until its own binds anew or ends. */
    void release(Thread owner) {
        if (users.decrementAndGet() == 0 && Thread.currentThread() == owner) {
            BY_THREAD.remove(owner);
            Native.unbind();
        }
    }
}
