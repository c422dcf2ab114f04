package io.cpc;

import java.nio.file.Path;
import java.time.Duration;

/**
 * A connection to cpcd. Any thread may use or close it; calls take turns. It never reconnects by itself,
 * because totals from before and after a restart of the daemon cannot safely be subtracted.
 */
public final class Daemon implements AutoCloseable {
    private static final Duration DEFAULT_TIMEOUT = Duration.ofSeconds(30);

    private final byte[] socket;
    private final int timeoutMillis;
    private final Connection connection;

    private Daemon(byte[] socket, Duration timeout) {
        if (timeout.isNegative() || timeout.isZero()) {
            throw new IllegalArgumentException("the timeout must be positive, not " + timeout);
        }
        boolean unlimited = timeout.compareTo(Duration.ofMillis(Integer.MAX_VALUE)) > 0;
        this.socket = socket;
        timeoutMillis = unlimited ? -1 : (int) Math.max(1, timeout.toMillis());
        connection = new Connection(socket, timeoutMillis);
    }

    /** Connects to $CPC_SOCKET, or else /run/cpc/cpcd.sock. */
    public static Daemon connect() { return new Daemon(null, DEFAULT_TIMEOUT); }

    public static Daemon connect(Path socket) { return connect(socket, DEFAULT_TIMEOUT); }

    /** A call fails once the daemon's reply is overdue by {@code timeout}. The default is 30 s. */
    public static Daemon connect(Path socket, Duration timeout) {
        return new Daemon(Name.of(socket.toString()).terminated(), timeout);
    }

    public Status status() { return new Status(new Decoder(connection.use(Native::status)).map()); }

    /** Totals since counting began, up to this moment. */
    public Answer totals(Query query) {
        return Answer.decode(connection.use(client -> Native.totals(client, query.encoded())), query);
    }

    /** Sums of the stored rollups. */
    public Answer history(Query query) {
        query.requireNotOfJvm("history");
        return Answer.decode(connection.use(client -> Native.history(client, query.encoded())), query);
    }

    /** Starts a stream of what each interval gains. The stream has its own connection. */
    public Watch watch(Query query, Duration interval) {
        connection.requireOpen();
        Query repeated = query.every(interval);
        return new Watch(new Connection(socket, timeoutMillis), repeated);
    }

    /** A call in progress on another thread ends with IllegalStateException. Closing again does nothing. */
    @Override
    public void close() {
        connection.close();
    }
}
