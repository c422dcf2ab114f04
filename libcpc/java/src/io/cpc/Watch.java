package io.cpc;

import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.TimeUnit;

/** A stream of answers, each with what was gained in one interval. Any thread may use or close it. */
public final class Watch implements AutoCloseable {
    // An interrupt does not reach native code, so `next` waits in slices and checks between them.
    private static final long SLICE_MILLIS = 100;

    private final Connection connection;
    private final Query query;

    Watch(Connection connection, Query query) {
        this.connection = connection;
        this.query = query;
        try {
            connection.use(client -> {
                Native.watch(client, query.encoded());
                return null;
            });
        } catch (CpcException refusal) {
            connection.close();
            throw refusal;
        }
    }

    /** Waits for the next answer. The first call also reports the daemon's refusal of the query. */
    public Answer next() throws InterruptedException {
        return next(Duration.ofNanos(Long.MAX_VALUE)).orElseThrow();
    }

    /** As {@link #next()}, but empty if {@code timeout} passes first. */
    public Optional<Answer> next(Duration timeout) throws InterruptedException {
        long timeoutNanos = Math.max(0, TimeUnit.NANOSECONDS.convert(timeout));
        long start = System.nanoTime();
        long left = timeoutNanos;
        do {
            if (Thread.interrupted()) {
                throw new InterruptedException();
            }
            int wait = left == 0 ? 0 : (int) Math.min(SLICE_MILLIS, TimeUnit.NANOSECONDS.toMillis(left) + 1);
            byte[] reply = connection.use(client -> Native.next(client, wait));
            if (reply != null) {
                return Optional.of(Answer.decode(reply, query));
            }
            left = timeoutNanos - (System.nanoTime() - start);
        } while (left > 0);
        return Optional.empty();
    }

    /** A wait on another thread ends with IllegalStateException. Closing again does nothing. */
    @Override
    public void close() {
        connection.close();
    }
}
