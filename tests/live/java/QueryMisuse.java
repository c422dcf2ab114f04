import io.cpc.Daemon;
import io.cpc.Grouping;
import io.cpc.Name;
import io.cpc.Query;
import io.cpc.Row;
import io.cpc.Watch;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/** Each wrong way to ask the daemon, and what comes of it. The argument is a directory for sockets. */
final class QueryMisuse {
    private static final Query CORES = Query.by(Grouping.CORE);
    private static final Duration HOUR = Duration.ofHours(1);

    public static void main(String[] arguments) throws Exception {
        Path scratch = Path.of(arguments[0]);
        Report.attempt("no daemon", () -> Daemon.connect(scratch.resolve("absent")));
        Report.attempt("long path", () -> Daemon.connect(scratch.resolve("x".repeat(200))));
        Report.attempt("null path", () -> Daemon.connect(null));
        Report.attempt("no timeout", () -> Daemon.connect(scratch, Duration.ZERO));
        Report.attempt("null grouping", () -> Query.by(null));
        Report.attempt("far future", () -> CORES.since(Instant.MAX));
        Report.attempt("NUL", () -> CORES.name(Name.of("a\0b")));

        Daemon daemon = Daemon.connect();
        Report.attempt("null query", () -> daemon.totals(null));
        Report.attempt("unheeded option", () -> daemon.totals(CORES.step(HOUR)));
        Report.attempt("huge pid", () -> daemon.totals(Query.by(Grouping.THREAD).pid(Long.MAX_VALUE)));
        Report.attempt("history of the JVM", () -> daemon.history(Query.jvmThreads()));
        Report.attempt("short interval", () -> {
            try (Watch watch = daemon.watch(CORES, Duration.ofNanos(1))) {
                watch.next();
            }
        });
        Row row = daemon.totals(CORES).rows().get(0);
        Report.attempt("unknown event", () -> row.count("bogons"));
        Report.attemptElsewhere("other thread", daemon::status);

        Watch watch = daemon.watch(CORES, HOUR);
        daemon.close();
        Report.attempt("double close", daemon::close);
        Report.attempt("closed", daemon::status);
        Report.attempt("watch when closed", () -> daemon.watch(CORES, HOUR));
        Report.attempt("row when closed", () -> row.count("cpu-time").orElseThrow());
        Report.attempt("nothing yet", () -> watch.next(Duration.ofMillis(150)).orElseThrow());
        during("interrupted", watch::next, Thread::interrupt);
        during("watch closed meanwhile", watch::next, waiting -> watch.close());

        strangeDaemons(scratch.resolve("strange"));
        closeWhileAsking();
        forget();
    }

    private static void during(String name, Report.Action call, Consumer<Thread> disturb)
        throws InterruptedException {
        Thread caller = new Thread(() -> Report.attempt(name, call));
        caller.start();
        Thread.sleep(150);
        disturb.accept(caller);
        caller.join();
    }

    private static void strangeDaemons(Path socket) throws Exception {
        try (ServerSocketChannel server = ServerSocketChannel.open(StandardProtocolFamily.UNIX)) {
            server.bind(UnixDomainSocketAddress.of(socket));
            for (String reply : List.of("nonsense", "{\"parameters\":{\"status\":{\"version\":1}}}")) {
                try (Daemon daemon = Daemon.connect(socket); SocketChannel peer = server.accept()) {
                    peer.write(ByteBuffer.wrap(Name.of(reply + "\0").bytes()));
                    Report.attempt(
                        reply.startsWith("{") ? "wrong type" : reply, () -> daemon.status().version());
                }
            }
            try (Daemon daemon = Daemon.connect(socket)) {
                server.accept().close();
                Report.attempt("dropped", daemon::status);
            }
            try (Daemon daemon = Daemon.connect(socket, Duration.ofMillis(50))) {
                Report.attempt("hung", daemon::status);
            }
            Daemon patient = Daemon.connect(socket, Duration.ofSeconds(Long.MAX_VALUE));
            during("closed meanwhile", patient::status, waiting -> patient.close());
        }
    }

    private static void closeWhileAsking() throws InterruptedException {
        Set<String> outcomes = ConcurrentHashMap.newKeySet();
        for (int round = 0; round < 100; round++) {
            Daemon daemon = Daemon.connect();
            Runnable ask = () -> outcomes.add(Report.outcome(() -> {
                while (true) {
                    daemon.status();
                }
            }));
            List<Thread> threads = List.of(new Thread(ask), new Thread(ask), new Thread(daemon::close));
            threads.get(0).start();
            threads.get(1).start();
            Thread.sleep(round % 3);
            threads.get(2).start();
            daemon.close();
            for (Thread thread : threads) {
                thread.join();
            }
        }
        Report.print("races", List.copyOf(outcomes));
    }

    private static void forget() throws Exception {
        int before = Descriptors.count("socket");
        for (int i = 0; i < 20; i++) {
            Daemon.connect().watch(CORES, HOUR);
        }
        for (int i = 0; i < 100 && Descriptors.count("socket") > before; i++) {
            System.gc();
            Thread.sleep(50);
        }
        Report.print("leaked", Descriptors.count("socket") - before);
    }
}
