import io.cpc.CpcException;
import io.cpc.Event;
import io.cpc.Name;
import io.cpc.Row;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** Prints what the test programs see as JSON, for pytest to judge. */
final class Report {
    interface Action {
        void run() throws Exception;
    }

    private Report() {}

    static void print(String name, Object value) { System.out.println(name + "\t" + json(value)); }

    /** "ok", a CpcException's reason, or another exception's class; then the message. */
    static String outcome(Action action) {
        try {
            action.run();
            return "ok";
        } catch (CpcException failure) {
            return failure.reason() + ": " + failure.getMessage();
        } catch (Exception failure) {
            return failure.getClass().getSimpleName() + ": " + failure.getMessage();
        }
    }

    static void attempt(String name, Action action) { print(name, outcome(action)); }

    static void attemptElsewhere(String name, Action action) throws InterruptedException {
        Thread other = new Thread(() -> attempt(name, action));
        other.start();
        other.join();
    }

    /** Under the names that the socket's interface has. */
    static Map<String, Object> describe(Row row, List<Event> events) {
        List<String> names = events.stream().map(Event::name).toList();
        Map<String, Object> fields = new TreeMap<>();
        fields.putAll(Map.of("thread_id", row.threadId(), "process_id", row.processId(), "tid", row.tid(),
            "pid", row.pid(), "uid", row.uid(), "cpu", row.cpu(), "threads", row.threads(), "exited",
            row.exited(), "other", row.isOther(), "java_id", row.javaThreadId()));
        fields.putAll(Map.of("name", row.name(), "command", row.command(), "cgroup", row.cgroup(), "kind",
            row.kind(), "step", List.of(row.stepStart(), row.stepEnd())));
        fields.put("counts", names.stream().map(row::count).toList());
        fields.put("charged", names.stream().map(row::charged).toList());
        fields.put("idle", names.stream().map(row::idle).toList());
        fields.put("scaled", names.stream().filter(row::isScaled).toList());
        fields.put("partial", names.stream().filter(row::isPartial).toList());
        return fields;
    }

    private static String json(Object value) {
        if (value instanceof Optional<?> optional) {
            return json(optional.orElse(null));
        } else if (value instanceof OptionalLong optional) {
            return optional.isPresent() ? json(optional.getAsLong()) : "null";
        } else if (value instanceof Instant time) {
            return json(Duration.between(Instant.EPOCH, time).toNanos());
        } else if (value instanceof Name name) {
            return json(HexFormat.of().formatHex(name.bytes()));
        } else if (value instanceof long[] numbers) {
            return Arrays.toString(numbers);
        } else if (value instanceof String text) {
            return text.chars()
                .mapToObj(c
                    -> c < ' ' || c > '~' || c == '"' || c == '\\' ? "\\u%04x".formatted(c)
                                                                   : Character.toString(c))
                .collect(Collectors.joining("", "\"", "\""));
        } else if (value instanceof List<?> list) {
            return list.stream().map(Report::json).collect(Collectors.joining(",", "[", "]"));
        } else if (value instanceof Map<?, ?> map) {
            return map.keySet()
                .stream()
                .map(key -> json(key) + ":" + json(map.get(key)))
                .collect(Collectors.joining(",", "{", "}"));
        }
        return String.valueOf(value);
    }
}
