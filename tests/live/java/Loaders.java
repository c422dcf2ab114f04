import io.cpc.ThreadCounters;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.ArrayList;
import java.util.List;

/**
 * Loads the jar again and again, as a server does that redeploys, and ends with each copy's counters open.
 */
final class Loaders {
    public static void main(String[] arguments) throws Exception {
        List<Long> faults = new ArrayList<>();
        Thread thread = new Thread(() -> Report.attempt("outcome", () -> {
            Pages pages = new Pages(1000);
            for (int i = 0; i < 10; i++) {
                faults.add(countThroughNewLoader(pages));
            }
            System.gc();
        }));
        thread.start();
        thread.join();
        Report.print("faults", faults);
    }

    private static long countThroughNewLoader(Pages pages) throws Exception {
        URL[] jar = {ThreadCounters.class.getProtectionDomain().getCodeSource().getLocation()};
        try (URLClassLoader loader = new URLClassLoader(jar, ClassLoader.getPlatformClassLoader())) {
            Class<?> type = loader.loadClass(ThreadCounters.class.getName());
            Object[] events = {new String[] {"page-faults"}};
            Object counters = type.getMethod("open", String[].class).invoke(null, events);
            long[] before = new long[1], after = new long[1];
            var sample = type.getMethod("sample", long[].class);
            sample.invoke(counters, before);
            pages.touch(100);
            sample.invoke(counters, after);
            return after[0] - before[0];
        }
    }
}
