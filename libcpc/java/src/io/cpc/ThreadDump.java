package io.cpc;

import java.lang.management.ManagementFactory;
import java.util.HashMap;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.management.JMException;
import javax.management.ObjectName;

/** HotSpot's thread dump, the one public source that has both the kernel's and Java's id of a thread. */
final class ThreadDump {
    /** A Java thread has only an id, since its name may change. A thread of the VM has only a name. */
    record Entry(Long javaId, String name) {}

    private static final Entry DISPUTED = new Entry(null, null);

    // The fields after a thread's name. JDK 17 has the nid in hexadecimal, and later ones in decimal.
    private static final Pattern FIELDS =
        Pattern.compile("(?:#(\\d{1,18}) (?:\\[\\d+] )?(?:daemon )?prio=\\d+ |^\"([^\"\\n]{1,99})\" )"
                + "os_prio=-?\\d+ (?:\\w+=\\S+ ){1,9}?nid=(0x\\p{XDigit}{1,8}|[1-9]\\d{0,9}) ",
            Pattern.MULTILINE);

    private ThreadDump() {}

    /** The threads by the kernel's tid. The JVM stops while the stacks are printed. */
    static Map<Long, Entry> take() {
        Map<Long, Entry> entries = new HashMap<>();
        for (Matcher found = FIELDS.matcher(print()); found.find();) {
            Entry entry =
                new Entry(found.group(1) == null ? null : Long.valueOf(found.group(1)), found.group(2));
            // Names are printed raw and can imitate another thread's line, so drop a tid whose lines differ.
            entries.merge(
                Long.decode(found.group(3)), entry, (one, other) -> one.equals(other) ? one : DISPUTED);
        }
        entries.values().removeIf(DISPUTED::equals);
        return entries;
    }

    private static String print() {
        try {
            return (String) ManagementFactory.getPlatformMBeanServer().invoke(
                new ObjectName("com.sun.management:type=DiagnosticCommand"), "threadPrint",
                new Object[] {new String[0]}, new String[] {String[].class.getName()});
        } catch (JMException failure) {
            throw new CpcException(CpcException.Reason.UNAVAILABLE,
                "cannot get this JVM's thread dump, which takes HotSpot and the modules jdk.management and "
                    + "jdk.jfr. Query.by(\"thread\").pid(...) gives the kernel's names.",
                failure);
        }
    }
}
