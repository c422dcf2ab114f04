import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.MappedByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;

/** Pages of a private mapping of a file, each of which takes one fault when first written. */
final class Pages {
    // The largest page of any supported machine, so that no two touches share one.
    private static final int STRIDE = 64 << 10;

    private final MappedByteBuffer memory;
    private int touched;

    Pages(int count) {
        try {
            Path file = Files.createTempFile("cpc-test-", null);
            try (FileChannel channel = FileChannel.open(file, StandardOpenOption.READ,
                     StandardOpenOption.WRITE, StandardOpenOption.DELETE_ON_CLOSE)) {
                memory = channel.map(FileChannel.MapMode.PRIVATE, 0, (count + 1L) * STRIDE);
            }
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
        // Loading the code takes faults too.
        touch(1);
    }

    void touch(int count) {
        for (int i = 0; i < count; i++) {
            memory.put(touched++ * STRIDE, (byte) 1);
        }
    }
}
