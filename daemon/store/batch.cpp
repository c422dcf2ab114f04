#include "store/batch.hpp"

#include <algorithm>

#include "store/stored_books.hpp"
#include "store/stored_labels.hpp"
#include "store/stored_quality.hpp"
#include "store/usage_reader.hpp"

namespace cpc {
namespace {

/// A batch is sent as one message, so it ends early once it has this many rows.
constexpr std::size_t enough_batch_rows = 10'000;

std::vector<DaemonRun> read_runs(Database& database) {
    const std::int64_t oldest = database.integer("SELECT first_id FROM rollup ORDER BY id LIMIT 1");
    const std::int64_t newest = database.integer("SELECT id FROM rollup ORDER BY id DESC LIMIT 1");
    Statement row(database,
                  "SELECT id, first_rollup, lead(first_rollup - 1, 1, ?) OVER (ORDER BY first_rollup) "
                  "FROM run ORDER BY first_rollup");
    std::vector<DaemonRun> runs;
    for (row.with(newest); newest != 0 && row.next();) {
        if (row.integer(2) >= oldest) {
            runs.push_back({row.integer(0), row.integer(1), row.integer(2)});
        }
    }
    return runs;
}

/// Sums rollups of one layout by user, cgroup, command and labels.
class BatchSum {
public:
    BatchSum(Database& database, const StoreOptions& options, const Rollup& first)
        : selection_{batch_query(), {}, {}, options.node_cgroup},
          answer_{.period = first.span, .layout = layout_in(read_layouts(database), first.layout)},
          rows_(selection_, answer_.layout),
          same_(answer_.layout, answer_.layout),
          catalog_(database),
          quality_(database, catalog_, std::nullopt),
          usage_(database, catalog_, Detail::command),
          cores_(database),
          books_(database, catalog_),
          late_(read_late_labels(database, options.node_cgroup)) {
        usage_.cover_with(late_);
        answer_.quality.resize(answer_.layout.size());
    }

    void add(const Rollup& rollup) {
        if (!rollup.checksums) {
            books_.balance(rollup, same_, Detail::command);
        }
        answer_.period = {std::min(answer_.period.start, rollup.span.start),
                          std::max(answer_.period.end, rollup.span.end)};
        answer_.elapsed += rollup.elapsed;
        quality_.add(rollup, rollup.cpu_ns, same_, answer_.quality);
        usage_.read(rollup, same_, [&](const Usage& usage) {
            Row part = {.work = selection_.work_of(usage.thread, usage.command, usage.detail),
                        .counts = usage.counts};
            // Folded users go by their number, since a batch's row with no uid is unattributed work.
            part.work.uid = usage.thread.owner.uid;
            rows_.add(part);
        });
        cores_.unattributed(rollup, same_, [&](Cpu, bool, const Counts& counts) {
            answer_.unattributed = answer_.unattributed.value_or(Counts{}) += counts;
        });
    }

    std::size_t rows() const { return rows_.size(); }

    Answer finish() {
        rows_.finish(answer_);
        return std::move(answer_);
    }

private:
    Selection selection_;
    Answer answer_;
    Aggregator rows_;
    Projection same_;
    Catalog catalog_;
    QualityReader quality_;
    UsageReader usage_;
    CoreReader cores_;
    StoredBooks books_;
    LateLabels late_;
};

}  // namespace

Query batch_query() {
    Query query = {.by = "user,cgroup,command,unit,container,pod,namespace,job,vm"};
    const auto packed_labels = [](const Work& work) { return FieldValue(std::string(view_of(work.labels))); };
    query.by.keys.push_back(std::make_shared<const Dimension>(
        Dimension{.key = {"labels", Detail::cgroup, packed_labels}, .fields = {}}));
    return query;
}

Answer read_batch(Database& database, const StoreOptions& options, Batch& batch) {
    batch.runs = read_runs(database);
    batch.revision = std::max<std::int64_t>(latest_revision(database), 1);
    batch.relabelled =
        Statement(database, "SELECT min(first_id) FROM rollup WHERE revision > ? AND first_id <= ?")
            .with(batch.known_revision, batch.after)
            .first();
    const auto following = [&](std::int64_t id) {
        return find_rollups(database, "id > ? ORDER BY id LIMIT 1", id);
    };
    std::vector<Rollup> next = following(batch.after);
    if (next.empty() || batch.relabelled) {
        return {};
    }
    BatchSum sum(database, options, next[0]);
    batch.first_rollup = next[0].first_id;
    const auto goes_on = [&](const Rollup& last, const Rollup& rollup) {
        if (rollup.layout != last.layout) {
            return false;
        }
        const auto begins = [&](const DaemonRun& run) { return run.first_rollup == rollup.first_id; };
        return rollup.first_id <= batch.through ||
               (step_of(rollup.span.end, batch.step).end == step_of(last.span.end, batch.step).end &&
                sum.rows() < enough_batch_rows && std::ranges::none_of(batch.runs, begins));
    };
    for (;;) {
        const Rollup last = next[0];
        sum.add(last);
        batch.last_rollup = last.id;
        next = following(last.id);
        if (next.empty() || !goes_on(last, next[0])) {
            return sum.finish();
        }
    }
}

void note_run(Database& database, std::int64_t rollup) {
    // A temporary table lasts as long as the connection, and is rolled back with the rollup.
    database.execute("CREATE TEMP TABLE IF NOT EXISTS this_run AS SELECT random() & ~(1 << 63) AS id");
    if (database.integer("SELECT id FROM run ORDER BY first_rollup DESC LIMIT 1") ==
        database.integer("SELECT id FROM this_run")) {
        return;
    }
    database.execute(
        "DELETE FROM run WHERE first_rollup < (SELECT max(first_rollup) FROM run "
        "WHERE first_rollup <= (SELECT first_id FROM rollup ORDER BY id LIMIT 1))");
    Statement(database, "INSERT OR REPLACE INTO run SELECT ?, id FROM this_run").with(rollup).run();
}

}  // namespace cpc
