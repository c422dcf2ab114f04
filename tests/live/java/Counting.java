import com.sun.management.ThreadMXBean;
import io.cpc.ThreadCounters;
import java.lang.management.ManagementFactory;
import java.util.List;

/** Known amounts of work under ThreadCounters. The argument names the page-fault event. */
final class Counting {
    private static final ThreadMXBean JVM = (ThreadMXBean) ManagementFactory.getThreadMXBean();

    public static void main(String[] arguments) throws Exception {
        String faults = arguments[0];
        Pages pages = new Pages(4000);
        long[] first = new long[2], second = new long[2], inner = new long[1];
        try (ThreadCounters counters = ThreadCounters.open("cpu-time", faults)) {
            Report.print("descriptors", Descriptors.count("perf_event"));
            counters.sample(first);
            pages.touch(1000);
            try (ThreadCounters nested = ThreadCounters.open(faults)) {
                pages.touch(300);
                nested.sample(inner);
            }
            pages.touch(700);
            counters.sample(second);
            Report.print("outer", second[1] - first[1]);
            Report.print("inner", inner[0]);

            Thread other = new Thread(() -> {
                Pages own = new Pages(1500);
                long[] counts = new long[1];
                try (ThreadCounters theirs = ThreadCounters.open(faults)) {
                    own.touch(1500);
                    theirs.sample(counts);
                }
                Report.print("other thread", counts[0]);
            });
            counters.sample(first);
            other.start();
            other.join();
            counters.sample(second);
            Report.print("meanwhile", second[1] - first[1]);
            allocation(counters);
            time(counters);
        }
        try (ThreadCounters counters = ThreadCounters.open(faults, faults)) {
            pages.touch(500);
            counters.sample(first);
        }
        Report.print("reopened", first);
    }

    private static void allocation(ThreadCounters counters) {
        long[] counts = new long[2];
        long backwards = 0;
        JVM.getCurrentThreadAllocatedBytes();
        long allocated = JVM.getCurrentThreadAllocatedBytes();
        for (int i = 0; i < 2000; i++) {
            long last = counts[0];
            counters.sample(counts);
            backwards += counts[0] < last ? 1 : 0;
        }
        allocated = JVM.getCurrentThreadAllocatedBytes() - allocated;
        Report.print("allocated", allocated);
        Report.print("backwards", backwards);
    }

    // With few wake-ups, at each of which the kernel's thread clock can start before the switch.
    private static void time(ThreadCounters counters) throws InterruptedException {
        long[] before = new long[2], after = new long[2];
        long wall = System.nanoTime();
        counters.sample(before);
        long clock = JVM.getCurrentThreadCpuTime();
        while (JVM.getCurrentThreadCpuTime() - clock < 100_000_000) {
            Thread.onSpinWait();
        }
        Thread.sleep(200);
        clock = JVM.getCurrentThreadCpuTime() - clock;
        counters.sample(after);
        Report.print("time", List.of(clock, after[0] - before[0], System.nanoTime() - wall - 200_000_000));
    }
}
