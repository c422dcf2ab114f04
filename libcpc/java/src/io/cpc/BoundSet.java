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
 * A thread's libcpc set. libcpc allows a thread only one, so its open ThreadCounters share it. Java holds no
 * pointer to the set: native calls act on the calling thread's, which is freed when the thread ends.
 */
final class BoundSet {
    // Not a ThreadLocal, since some pools clear those between tasks.
    private static final Map<Thread, BoundSet> BY_THREAD = Collections.synchronizedMap(new WeakHashMap<>());

    private final List<String> events;
    // A direct buffer, since copying into an array from native code would cost as much as the sample.
    private final LongBuffer counts;
    private final AtomicInteger users = new AtomicInteger();

    private BoundSet(List<String> events) {
        this.events = events;
        counts = ByteBuffer.allocateDirect(Long.BYTES * events.size())
                     .order(ByteOrder.nativeOrder())
                     .asLongBuffer();
    }

    /** The calling thread's set, bound now if no counters are open. */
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

    /** Only the set's own thread may call this. The buffer is valid until the next call. */
    LongBuffer sample() {
        Native.sample();
        return counts;
    }

    /** If another thread releases last, the set stays bound until its owner binds again or ends. */
    void release(Thread owner) {
        if (users.decrementAndGet() == 0 && Thread.currentThread() == owner) {
            BY_THREAD.remove(owner);
            Native.unbind();
        }
    }
}
