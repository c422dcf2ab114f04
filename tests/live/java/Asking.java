import io.cpc.Answer;
import io.cpc.Daemon;
import io.cpc.Grouping;
import io.cpc.Name;
import io.cpc.Query;
import io.cpc.Status;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Every grouping and option of totals and history. The argument is a time in seconds. */
final class Asking {
    public static void main(String[] arguments) {
        Instant time = Instant.ofEpochSecond(Long.parseLong(arguments[0]));
        Query threads = Query.by(Grouping.THREAD);
        try (Daemon daemon = Daemon.connect()) {
            for (Grouping by : Grouping.values()) {
                print("totals " + by.name().toLowerCase(Locale.ROOT), daemon.totals(Query.by(by)));
                print("history " + by.name().toLowerCase(Locale.ROOT), daemon.history(Query.by(by)));
            }
            print("pid", daemon.totals(threads.pid(10)));
            print("tid", daemon.totals(threads.tid(11)));
            print("uid", daemon.totals(threads.uid(4_000_000_000L)));
            print("cpu", daemon.totals(Query.by(Grouping.CORE).cpu(1)));
            print("name", daemon.totals(threads.name(Name.of(new byte[] {'a', (byte) 0xff, (byte) 0xc3}))));
            print("cgroup", daemon.totals(threads.cgroup(Name.of("/\ud83d\ude00"))));
            print("exited", daemon.totals(threads.withExited()));
            print("since", daemon.history(threads.since(time)));
            print("until", daemon.history(threads.until(time)));
            print("step", daemon.history(threads.step(Duration.ofSeconds(10))));
            Status status = daemon.status();
            Report.print("status", List.of(status.version(), status.warnings(), status.fields()));
        }
    }

    private static void print(String name, Answer answer) {
        Report.print(name,
            Map.of("rows", answer.rows().stream().map(row -> Report.describe(row, answer.events())).toList(),
                "events",
                answer.events()
                    .stream()
                    .map(event -> List.of(event.name(), event.state(), event.reason(), event.coverage()))
                    .toList(),
                "period", Map.of("start_ns", answer.start(), "end_ns", answer.end()), "elapsed_ns",
                answer.elapsed().toNanos(), "notes", answer.notes(), "fields", answer.fields()));
    }
}
