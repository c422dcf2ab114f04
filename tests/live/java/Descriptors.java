import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;

final class Descriptors {
    private Descriptors() {}

    /** How many of this process's are of a kind, such as "socket". */
    static int count(String kind) throws IOException {
        int count = 0;
        for (File link : new File("/proc/self/fd").listFiles()) {
            try {
                count += Files.readSymbolicLink(link.toPath()).toString().contains(kind) ? 1 : 0;
            } catch (NoSuchFileException closedMeanwhile) {
                continue;
            }
        }
        return count;
    }
}
