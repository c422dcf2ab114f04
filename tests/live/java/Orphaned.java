import io.cpc.ThreadCounters;

/** Kills the daemon, whose pid is the argument, under open counters. */
final class Orphaned {
    public static void main(String[] arguments) {
        long[] counts = new long[1];
        try (ThreadCounters counters = ThreadCounters.open("cpu-time")) {
            ProcessHandle.of(Long.parseLong(arguments[0])).orElseThrow().destroyForcibly();
            Report.attempt("failure", () -> {
                while (true) {
                    counts[0] = -1;
                    counters.sample(counts);
                    Thread.sleep(1);
                }
            });
            Report.print("written", counts[0] != -1);
        }
        try (ThreadCounters counters = ThreadCounters.open("page-faults")) {
            new Pages(500).touch(500);
            counters.sample(counts);
        }
        Report.print("reopened", counts[0]);
    }
}
