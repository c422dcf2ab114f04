import io.cpc.Answer;
import io.cpc.Daemon;
import io.cpc.Name;
import io.cpc.Query;
import java.util.List;

/** Keys, conditions and fields by their names. Each row is its uid, cgroup, omitted rows and CPU time. */
final class AskingByName {
    public static void main(String[] arguments) {
        Query cgroups = Query.by("cgroup");
        try (Daemon daemon = Daemon.connect()) {
            print("two keys", daemon.totals(Query.by("user", "cgroup")));
            print("depth", daemon.history(cgroups.depth(1)));
            print("limit", daemon.totals(cgroups.limit(1)));
            print("where", daemon.totals(cgroups.where("command", "b*", "c?").where("cgroup", "/a/*")));
            print("bytes",
                daemon.totals(cgroups.where("command", List.of(Name.of(new byte[] {'*', (byte) 0xff})))));
            print("no pattern", daemon.totals(cgroups.where("command")));
            Report.attempt("unknown key", () -> daemon.totals(Query.by("colour")));
        }
    }

    private static void print(String name, Answer answer) {
        Report.print(name,
            answer.rows()
                .stream()
                .map(row
                    -> List.of(
                        row.number("uid"), row.text("cgroup"), row.number("omitted"), row.count("cpu-time")))
                .toList());
    }
}
