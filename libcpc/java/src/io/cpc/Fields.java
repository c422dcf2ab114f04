package io.cpc;

import java.math.BigInteger;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** Takes the values of a reply as the types that the daemon's interface gives them. */
final class Fields {
    private Fields() {}

    static <T> T as(Class<T> type, Object value) {
        if (!type.isInstance(value)) {
            throw new CpcException(CpcException.Reason.PROTOCOL,
                "the daemon's reply lacks a " + type.getSimpleName() + " where its interface has one", null);
        }
        return type.cast(value);
    }

    @SuppressWarnings("unchecked") // The decoder makes no other maps.
    static Map<String, Object> map(Object value) {
        return as(Map.class, value);
    }

    static String text(Object value) { return as(String.class, value); }

    static <T> List<T> list(Object value, Function<Object, T> member) {
        List<?> members = as(List.class, value);
        return members.stream().map(member).toList();
    }

    static long number(Object value) { return as(BigInteger.class, value).longValue(); }

    static Instant time(Object nanoseconds) { return Instant.EPOCH.plusNanos(number(nanoseconds)); }
}
