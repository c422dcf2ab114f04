package io.cpc;

import java.io.IOException;
import java.io.InputStream;
import java.nio.LongBuffer;
import java.nio.file.Files;
import java.nio.file.Path;

/** The jar's native library. Text is passed as bytes that end with NUL. */
final class Native {
    private static boolean loaded;

    private Native() {}

    // A static initialiser would not do: its failure is an Error that gives the cause only the first time.
    static synchronized void load() {
        if (loaded) {
            return;
        }
        String platform = System.getProperty("os.name") + "-" + System.getProperty("os.arch");
        try (InputStream library = Native.class.getResourceAsStream(platform + "/libcpc-jni.so")) {
            if (library == null) {
                throw new CpcException(CpcException.Reason.UNAVAILABLE,
                    "this jar has no native library for " + platform + ". Use one that was built there.",
                    null);
            }
            loadCopy(library);
        } catch (IOException | UnsatisfiedLinkError failure) {
            throw new CpcException(CpcException.Reason.UNAVAILABLE,
                "cannot load the jar's native library: " + failure
                    + ". java.io.tmpdir must be writable and not mounted noexec.",
                failure);
        }
        loaded = true;
    }

    private static void loadCopy(InputStream library) throws IOException {
        // No other user can enter the directory, so none can swap the file.
        Path directory = Files.createTempDirectory("cpc-").toAbsolutePath();
        Path copy = directory.resolve("libcpc-jni.so");
        try {
            Files.copy(library, copy);
            System.load(copy.toString());
        } finally {
            Files.deleteIfExists(copy);
            Files.delete(directory);
        }
    }

    // These act on the calling thread's set, which the library frees when the thread ends.
    static native void bind(byte[][] events, LongBuffer counts);
    static native void sample();
    static native void unbind();

    // Only a Connection holds a client. A query is Query.encoded(), and a reply is for a Decoder to read.
    static native long connect(byte[] socket, int timeoutMillis);
    static native void hangUp(long client);
    static native void disconnect(long client);
    static native byte[] status(long client);
    static native byte[] totals(long client, byte[] query);
    static native byte[] history(long client, byte[] query);
    static native void watch(long client, byte[] query);
    static native byte[] next(long client, int waitMillis);
}
