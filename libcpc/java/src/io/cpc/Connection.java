package io.cpc;

import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.LongFunction;

/** Owns a cpcq_client: lends it to one thread at a time, and frees it once, when nobody is using it. */
final class Connection {
    private static final Cleaner CLEANER = Cleaner.create();

    // A separate object, because the cleaner's action must not refer to the Connection.
    private record Client(long address, AtomicBoolean closed) implements Runnable {
        @Override
        public void run() {
            closed.set(true);
            // Hanging up ends any call in progress, so that the call releases the lock.
            Native.hangUp(address);
            synchronized (this) {
                Native.disconnect(address);
            }
        }
    }

    private final Client client;
    private final Cleaner.Cleanable cleanable;

    Connection(byte[] socket, int timeoutMillis) {
        Native.load();
        client = new Client(Native.connect(socket, timeoutMillis), new AtomicBoolean());
        cleanable = CLEANER.register(this, client);
    }

    <T> T use(LongFunction<T> call) {
        synchronized (client) {
            try {
                requireOpen();
                return call.apply(client.address);
            } catch (CpcException failure) {
                // If another thread closed the connection, report the close instead of blaming the daemon.
                requireOpen();
                throw failure;
            } finally {
                Reference.reachabilityFence(this);
            }
        }
    }

    void requireOpen() {
        if (client.closed.get()) {
            throw new IllegalStateException("this connection to the daemon has been closed");
        }
    }

    void close() {
        client.closed.set(true);
        cleanable.clean();
    }
}
