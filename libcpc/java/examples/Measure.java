// Measures a piece of work on this thread, then lists the JVM's busiest threads if a daemon is running.
//
//     java -cp /usr/share/java/cpc.jar Measure.java
import io.cpc.CpcException;
import io.cpc.Daemon;
import io.cpc.Query;
import io.cpc.Row;
import io.cpc.ThreadCounters;
import java.math.BigInteger;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Random;

public class Measure {
    public static void main(String[] arguments) {
        long[] before = new long[1];
        long[] after = new long[1];
        try (ThreadCounters counters = ThreadCounters.open("cpu-time")) {
            int[] numbers = new Random(1).ints(1_000_000).toArray();
            counters.sample(before);
            Arrays.sort(numbers);
            counters.sample(after);
        }
        System.out.printf("Sorting took %d ns of CPU time.%n", after[0] - before[0]);

        try (Daemon daemon = Daemon.connect()) {
            daemon.totals(Query.jvmThreads())
                .rows()
                .stream()
                .sorted(Comparator.comparing(Measure::cpuTime).reversed())
                .limit(5)
                .forEach(row -> System.out.printf("%12d ns  %s%n", cpuTime(row), row.name().orElseThrow()));
        } catch (CpcException failure) {
            System.out.println("No list of threads: " + failure.getMessage());
        }
    }

    // Unlike other events, cpu-time is always counted.
    private static BigInteger cpuTime(Row row) { return row.count("cpu-time").orElseThrow(); }
}
