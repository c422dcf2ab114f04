import io.cpc.Daemon;
import io.cpc.Name;
import io.cpc.Query;
import io.cpc.Row;
import java.util.List;

/**
 * Asks for a key that no daemon has yet, and prints each field in the arguments as a number, a real and
 * text.
 */
final class NewFields {
    public static void main(String[] arguments) {
        Query query = Query.by("user", "team")
                          .where("team", "a*", "")
                          .where("user")
                          .depth(9)
                          .depth(2)
                          .limit(5)
                          .where("command", List.of(Name.of(new byte[] {(byte) 0xff})));
        try (Daemon daemon = Daemon.connect()) {
            Row row = daemon.totals(query).rows().get(0);
            for (String field : arguments) {
                Report.print(field, List.of(row.number(field), row.real(field).orElse(-1), row.text(field)));
            }
        }
    }
}
