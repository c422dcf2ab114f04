package io.cpc;

import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Reads what native/encoder.cpp writes. */
final class Decoder {
    // The values of cpcq_type.
    private static final int BOOL = 1, INT = 2, REAL = 3, TEXT = 4, LIST = 5, MAP = 6;

    private final ByteBuffer buffer;

    Decoder(byte[] reply) { buffer = ByteBuffer.wrap(reply); }

    int tag() { return buffer.get(); }

    long number() { return buffer.getLong(); }

    byte[] bytes() {
        byte[] bytes = new byte[(int) number()];
        buffer.get(bytes);
        return bytes;
    }

    BigInteger count() {
        byte[] magnitude = new byte[2 * Long.BYTES];
        buffer.get(magnitude);
        return new BigInteger(1, magnitude);
    }

    Map<String, Object> map() { return Fields.map(value()); }

    List<String> texts() { return Stream.generate(this::text).limit(number()).toList(); }

    /** The value of a row's field: a Long, a Double or a Name. */
    Object field() {
        return switch (tag()) {
            case TEXT -> Name.of(bytes());
            case REAL -> buffer.getDouble();
            default -> number();
        };
    }

    private String text() { return new String(bytes(), StandardCharsets.UTF_8); }

    private Object value() {
        switch (tag()) {
            case BOOL:
                return tag() != 0;
            case INT:
                return tag() != 0 ? BigInteger.valueOf(number()) : count();
            case REAL:
                return buffer.getDouble();
            case TEXT:
                return text();
            case LIST:
                List<Object> list = new ArrayList<>();
                for (long left = number(); left > 0; left--) {
                    list.add(value());
                }
                return Collections.unmodifiableList(list);
            case MAP:
                Map<String, Object> map = new LinkedHashMap<>();
                for (long left = number(); left > 0; left--) {
                    map.put(text(), value());
                }
                return Collections.unmodifiableMap(map);
            default:
                return null;
        }
    }
}
