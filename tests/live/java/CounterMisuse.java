import io.cpc.ThreadCounters;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.SynchronousQueue;

/** Each wrong way to use ThreadCounters, and what comes of it. */
final class CounterMisuse {
    private static final long[] COUNTS = new long[1];

    public static void main(String[] arguments) throws Exception {
        Report.attempt("no events", () -> ThreadCounters.open());
        Report.attempt("null events", () -> ThreadCounters.open((String[]) null));
        Report.attempt("null event", () -> ThreadCounters.open("cpu-time", null));
        Report.attempt("misspelt", () -> ThreadCounters.open("page-fautls"));
        Report.attempt("odd name", () -> ThreadCounters.open("%s%n\ud83d\ude00\ud800"));
        Report.attempt("long name", () -> ThreadCounters.open("x".repeat(1 << 20)));
        Report.attempt("NUL", () -> ThreadCounters.open("cpu-time\0x"));
        Report.attempt("many events",
            ()
                -> ThreadCounters.open(Collections.nCopies(10_000, "cpu-time").toArray(new String[0]))
                       .close());

        ThreadCounters counters = ThreadCounters.open("cpu-time");
        Report.attempt("null array", () -> counters.sample(null));
        Report.attempt("short array", () -> counters.sample(new long[0]));
        Report.attempt("long array", () -> counters.sample(new long[1 << 20]));
        Report.attempt("other events", () -> ThreadCounters.open("page-faults"));
        Report.attemptElsewhere("other thread", () -> counters.sample(COUNTS));
        ThreadCounters nested = ThreadCounters.open("cpu-time");
        nested.close();
        Report.attempt("double close", nested::close);
        Report.attempt("closed", () -> nested.sample(COUNTS));
        Report.attempt("still counting", () -> counters.sample(COUNTS));
        Report.attemptElsewhere("close elsewhere", counters::close);
        Report.attempt("closed elsewhere", () -> counters.sample(COUNTS));
        Report.attempt("other events afterwards", () -> ThreadCounters.open("page-faults").close());

        abandon();
        closeWhileSampling();
        exitWhileCounting();
    }

    private static int held() throws Exception {
        return Descriptors.count("perf_event") + Descriptors.count("socket");
    }

    private static void abandon() throws Exception {
        int before = held();
        ThreadCounters[] left = new ThreadCounters[1];
        for (int i = 0; i < 300; i++) {
            Thread thread = new Thread(() -> left[0] = ThreadCounters.open("cpu-time", "page-faults"));
            thread.start();
            thread.join();
        }
        // join() returns before the native thread has ended.
        for (int i = 0; i < 500 && held() > before; i++) {
            Thread.sleep(10);
        }
        Report.print("leaked", held() - before);
        Report.attempt("dead thread", () -> left[0].sample(new long[2]));
        Report.attempt("close of a dead thread", () -> left[0].close());
    }

    private static void closeWhileSampling() throws InterruptedException {
        Set<String> outcomes = ConcurrentHashMap.newKeySet();
        SynchronousQueue<ThreadCounters> handed = new SynchronousQueue<>();
        Thread sampler = new Thread(() -> {
            for (int i = 0; i < 200; i++) {
                outcomes.add(Report.outcome(() -> {
                    ThreadCounters counters = ThreadCounters.open("cpu-time");
                    handed.put(counters);
                    while (true) {
                        counters.sample(COUNTS);
                    }
                }));
            }
        });
        sampler.start();
        for (int i = 0; i < 200; i++) {
            handed.take().close();
        }
        sampler.join();
        Report.print("races", List.copyOf(outcomes));
    }

    private static void exitWhileCounting() throws InterruptedException {
        CountDownLatch running = new CountDownLatch(20);
        for (int i = 0; i < 3; i++) {
            new Thread(() -> {
                while (true) {
                    try (ThreadCounters counters = ThreadCounters.open("cpu-time", "page-faults")) {
                        counters.sample(new long[2]);
                    }
                    running.countDown();
                }
            }).start();
        }
        running.await();
        System.exit(0);
    }
}
