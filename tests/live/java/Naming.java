import io.cpc.Answer;
import io.cpc.Daemon;
import io.cpc.Query;
import io.cpc.Watch;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;

/** Threads with awkward names, each of which finds its own tid and takes its own number of faults. */
final class Naming {
    private static final List<Map<String, Object>> STARTED = new ArrayList<>();

    public static void main(String[] arguments) throws Exception {
        try (Daemon daemon = Daemon.connect()) {
            Thread renamed = start("a-pool-with-a-long-name-1", 1000);
            start("a-pool-with-a-long-name-2", 2000);
            start("twin", 500);
            start("twin", 1500);
            start("", 0);
            start(
                "\u65e5\u672c\u8a9e\u306e\u30b9\u30ec\u30c3\u30c9 \ud83d\ude00 \"quoted\"\n\0second line", 0);
            start("long".repeat(2000), 0);
            Report.print("tasks", List.of(new File("/proc/self/task").list()));
            print("first", daemon.totals(Query.jvmThreads()));
            Report.print("started", STARTED);

            renamed.setName("renamed by another thread");
            print("renamed", daemon.totals(Query.jvmThreads()));

            start("x\" #1 prio=5 os_prio=0 cpu=1ms elapsed=1s tid=0x1 nid=0x%x runnable\n\n\"y".formatted(
                      STARTED.get(1).get("tid")),
                0);
            print("imitated", daemon.totals(Query.jvmThreads()));

            Thread brief = new Thread(() -> new Pages(700).touch(700), "brief");
            brief.start();
            brief.join();
            Report.attempt(
                "asking for exited", () -> print("exited", daemon.totals(Query.jvmThreads().withExited())));

            try (Watch watch = daemon.watch(Query.jvmThreads().onlyActive(), Duration.ofMillis(50))) {
                watch.next();
                start("started during the watch", 1200);
                long done = System.currentTimeMillis();
                List<Object> rows = new ArrayList<>();
                for (Answer answer = watch.next(); answer.start().toEpochMilli() <= done;
                     answer = watch.next()) {
                    rows.addAll(rows(answer));
                }
                Report.print("watched", rows);
            }
        }
    }

    private static Thread start(String name, int faults) {
        CompletableFuture<Long> tid = new CompletableFuture<>();
        Pages pages = new Pages(faults);
        Thread thread = new Thread(() -> {
            pages.touch(faults);
            Report.outcome(()
                               -> tid.complete(Long.valueOf(
                                   Files.readSymbolicLink(Path.of("/proc/thread-self")).toFile().getName())));
            while (true) {
                LockSupport.park();
            }
        }, name);
        thread.setDaemon(true);
        thread.start();
        STARTED.add(Map.of("name", name, "tid", tid.join(), "java_id", thread.getId(), "faults", faults));
        return thread;
    }

    private static List<?> rows(Answer answer) {
        return answer.rows().stream().map(row -> Report.describe(row, answer.events())).toList();
    }

    private static void print(String name, Answer answer) { Report.print(name, rows(answer)); }
}
