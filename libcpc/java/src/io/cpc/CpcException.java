package io.cpc;

import java.nio.charset.StandardCharsets;

/** A failure of the counters or the daemon. The message gives the cause and the cure. */
public final class CpcException extends RuntimeException {
    private static final long serialVersionUID = 1;

    /** Later releases may add constants. */
    public enum Reason {
        /** An unknown event, or a query that the daemon refuses. */
        INVALID,
        /** Nothing listens at the socket. */
        NO_DAEMON,
        /** The socket, the data or the counters are not open to this user. */
        PERMISSION,
        /** Past one of the daemon's limits. */
        LIMIT,
        /** The daemon or the system could not do it. */
        FAILED,
        /** The daemon stopped or dropped the connection. Connect again. */
        CLOSED,
        /** The daemon's reply is overdue. Connect again. */
        TIMEOUT,
        /** The daemon's reply breaks the interface. Connect again. */
        PROTOCOL,
        /** This machine or JVM cannot count the event or load the native library. */
        UNAVAILABLE
    }

    private final Reason reason;

    CpcException(Reason reason, String message, Throwable cause) {
        super(message, cause);
        this.reason = reason;
    }

    // Called by the native library, whose messages need not be the modified UTF-8 that JNI's strings take.
    CpcException(String reason, byte[] message) {
        this(Reason.valueOf(reason), new String(message, StandardCharsets.UTF_8), null);
    }

    public Reason reason() { return reason; }
}
