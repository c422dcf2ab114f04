package io.cpc;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/** The name of a thread, process or cgroup: the bytes that its owner chose, which need not be UTF-8. */
public final class Name {
    private final byte[] bytes;

    private Name(byte[] bytes) { this.bytes = bytes; }

    public static Name of(byte[] bytes) { return new Name(bytes.clone()); }

    /** The name whose bytes are the UTF-8 of {@code text}. */
    public static Name of(String text) { return new Name(text.getBytes(StandardCharsets.UTF_8)); }

    public byte[] bytes() { return bytes.clone(); }

    /** The bytes as UTF-8, with U+FFFD for those that are not. It need not be safe to print. */
    @Override
    public String toString() {
        return new String(bytes, StandardCharsets.UTF_8);
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof Name name && Arrays.equals(bytes, name.bytes);
    }

    @Override
    public int hashCode() {
        return Arrays.hashCode(bytes);
    }

    byte[] terminated() {
        for (byte each : bytes) {
            if (each == 0) {
                throw new IllegalArgumentException("a name cannot contain a NUL character");
            }
        }
        return Arrays.copyOf(bytes, bytes.length + 1);
    }
}
