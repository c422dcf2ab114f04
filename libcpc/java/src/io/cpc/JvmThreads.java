package io.cpc;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.lang.management.ThreadMXBean;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;

/**
 * Gives the rows of this JVM's threads their Java names. The kernel's names are cut to 15 bytes and miss a
 * rename by another thread. A thread dump is costly, so it is repeated only when there is a new thread.
 */
final class JvmThreads {
    private static final ThreadMXBean JVM = ManagementFactory.getThreadMXBean();

    private static Map<Long, ThreadDump.Entry> byTid = new HashMap<>();
    // The daemon's ids of threads that the dump lacks: the launcher's, and those of native libraries.
    private static final Set<OptionalLong> notInDump = new HashSet<>();
    private static long startedAtDump;

    private JvmThreads() {}

    static synchronized List<Row> name(List<Row> rows) {
        List<Row> live =
            rows.stream().filter(row -> row.tid().isPresent() && !row.exited().orElse(true)).toList();
        Map<Long, String> names = currentNames();
        long started = JVM.getTotalStartedThreadCount();
        if (started != startedAtDump || !live.stream().allMatch(JvmThreads::isKnown)) {
            byTid = ThreadDump.take();
            startedAtDump = started;
            names = currentNames();
            notInDump.clear();
        }
        for (Row row : live) {
            ThreadDump.Entry entry = byTid.get(row.tid().getAsLong());
            if (entry == null) {
                notInDump.add(row.threadId());
            } else {
                row.identify(
                    entry.javaId() == null ? entry.name() : names.get(entry.javaId()), entry.javaId());
            }
        }
        // Drop the exited threads of any earlier process that had this pid.
        return rows.stream()
            .filter(row -> live.isEmpty() || row.isOther() || row.processId().equals(live.get(0).processId()))
            .toList();
    }

    private static boolean isKnown(Row row) {
        return byTid.containsKey(row.tid().getAsLong()) || notInDump.contains(row.threadId());
    }

    /** Each thread's name, by Java's id. Also forgets ended threads, whose tids may be used again. */
    private static Map<Long, String> currentNames() {
        long[] ids = byTid.values()
                         .stream()
                         .map(ThreadDump.Entry::javaId)
                         .filter(id -> id != null && id > 0)
                         .mapToLong(id -> id)
                         .toArray();
        Map<Long, String> names = new HashMap<>();
        // Without stacks, getThreadInfo stops no thread.
        for (ThreadInfo info : JVM.getThreadInfo(ids)) {
            if (info != null) {
                names.put(info.getThreadId(), info.getThreadName());
            }
        }
        byTid.values().removeIf(entry -> entry.javaId() != null && !names.containsKey(entry.javaId()));
        return names;
    }
}
