import io.cpc.ThreadCounters;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.Arrays;

/** Times a sample of the events in the arguments, and the JVM's own thread clock, in alternating rounds. */
final class SampleCost {
    private static final ThreadMXBean JVM = ManagementFactory.getThreadMXBean();
    private static final int WARM_UP = 10, ROUNDS = 31, CALLS = 50_000;

    // Both are native calls, which the compiler cannot drop.
    private static double timeSamples(ThreadCounters counters, long[] counts) {
        long start = System.nanoTime();
        for (int i = 0; i < CALLS; i++) {
            counters.sample(counts);
        }
        return (double) (System.nanoTime() - start) / CALLS;
    }

    private static double timeClock() {
        long start = System.nanoTime();
        for (int i = 0; i < CALLS; i++) {
            JVM.getCurrentThreadCpuTime();
        }
        return (double) (System.nanoTime() - start) / CALLS;
    }

    public static void main(String[] events) {
        double[] ours = new double[ROUNDS], theirs = new double[ROUNDS];
        try (ThreadCounters counters = ThreadCounters.open(events)) {
            for (int round = -WARM_UP; round < ROUNDS; round++) {
                ours[Math.max(round, 0)] = timeSamples(counters, new long[events.length]);
                theirs[Math.max(round, 0)] = timeClock();
            }
        }
        System.out.println("ours\t" + Arrays.toString(ours) + "\ntheirs\t" + Arrays.toString(theirs));
    }
}
