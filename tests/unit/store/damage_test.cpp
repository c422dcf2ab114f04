#include <catch2/catch.hpp>
#include <fstream>
#include <set>
#include <sstream>

#include "scratch_store.hpp"
#include "store/pack.hpp"
#include "store/pack_records.hpp"
#include "store/schema.hpp"

namespace cpc::test {
namespace {

/// A disk loses whole blocks, each of which has two of the database's pages.
constexpr std::size_t block_bytes = 4096;

struct DamagedStore : ScratchStore {
    /// In each rollup, three users work in cgroups of their own, and their tasks exit.
    void fill(int rollups) {
        for (int index = 0; index < rollups; ++index) {
            std::vector<Usage> usage;
            for (int user = 0; user < 3; ++user) {
                const std::string name = "job" + std::to_string(3 * index + user);
                usage.push_back(
                    {task(3 * index + user + 1, name, 1000 + user, "/" + std::string(60, 'x') + name), name,
                     counted(1'000'000 + 1000 * index + user)});
            }
            Interval interval = ten_seconds(10s * index, usage);
            for (const Usage& exit : usage) {
                interval.exited_threads.push_back(
                    {exit.thread, exit.command, {{exit.thread.owner, exit.counts}}});
            }
            interval.checkpoint.parts = {std::to_string(index)};
            append(interval);
        }
        settle();
    }

    /// By rollup, counted from 1.
    std::map<std::int64_t, std::string> by_rollup(const char* keys) const {
        const Asked answer = history({keys}, {.step = 10s});
        std::map<std::int64_t, Asked> steps;
        for (const Row& row : answer.rows) {
            steps.try_emplace((row.step->end - morning) / 10s, Asked{{}, answer.query})
                .first->second.rows.push_back(row);
        }
        std::map<std::int64_t, std::string> summaries;
        for (const auto& [rollup, step] : steps) {
            summaries[rollup] = summary(step);
        }
        return summaries;
    }

    std::string read_file() const {
        std::ostringstream bytes;
        bytes << std::ifstream(file()).rdbuf();
        return bytes.str();
    }

    void replace_file(const std::string& bytes) {
        store.reset();
        std::filesystem::remove_all(directory);
        std::filesystem::create_directory(directory);
        std::ofstream(file()) << bytes;
        restart();
    }

    void execute(const std::string& sql) const { Database(file()).execute(sql); }

    /// Adds to the CPU time of the first thread of rollup 2.
    void change_thread(int by) const {
        Database database(file());
        Statement pack(database, "SELECT records FROM pack WHERE id = ?");
        REQUIRE(pack.with(first_pack_id(2)).next());
        RecordFormat::Fields fields;
        REQUIRE(RecordReader(pack.bytes(0)).next(fields));
        const auto cpu_ns = std::ranges::find(fields, 1'001'000);
        REQUIRE(cpu_ns != fields.end());
        *cpu_ns += by;
        RecordWriter changed;
        changed.add(fields);
        Statement(database, "UPDATE pack SET records = ? WHERE id = ?")
            .with(changed.take(), first_pack_id(2))
            .run();
    }
};

/// For each page, the rollups that have a row on it, by SQLite's own account of its trees.
std::map<std::int64_t, std::set<std::int64_t>> rollups_on_pages(const std::string& file) {
    Database database(file);
    std::map<std::int64_t, std::set<std::int64_t>> on_page;
    for (const std::string table : {"rollup", "core_usage"}) {
        // In the order of the keys, an inner page of an index has one row between each two of its children.
        Statement keys(database, table == "rollup" ? "SELECT id FROM rollup ORDER BY id"
                                                   : "SELECT rollup FROM core_usage ORDER BY rollup");
        Statement page(database, "SELECT pageno, ncell, pagetype = 'leaf' FROM dbstat WHERE name = '" +
                                     table + "' ORDER BY path");
        for (std::int64_t root = 0; page.next();) {
            if (page.integer(2) == 0) {
                REQUIRE(std::exchange(root, page.integer(0)) == 0);
                continue;
            }
            for (std::int64_t cell = 0; cell < page.integer(1) && keys.next(); ++cell) {
                on_page[page.integer(0)].insert(keys.integer(0));
            }
            if (table != "rollup" && root != 0 && keys.next()) {
                on_page[root].insert(keys.integer(0));
            }
        }
    }
    return on_page;
}

/// The blocks that have two copies of what a rollup's cgroups rest on: a table of names and its index, or the
/// sums by workload and the tasks.
std::set<std::size_t> blocks_with_both_copies(const std::string& file) {
    Database database(file);
    std::set<std::size_t> blocks;
    for (Statement row(database,
                       "SELECT (pageno - 1) / 2, replace(tbl_name, 'pack', 'workload_usage') AS content "
                       "FROM dbstat JOIN sqlite_schema USING (name) "
                       "WHERE content IN ('string', 'workload', 'workload_usage') "
                       "GROUP BY 1, 2 HAVING count(DISTINCT name) = 2");
         row.next();) {
        blocks.insert(row.id<std::size_t>(0));
    }
    return blocks;
}

}  // namespace

TEST_CASE_METHOD(DamagedStore, "zeroing any one block loses at most the rollups on it, and says which",
                 "[bulk]") {
    fill(120);
    const auto users = by_rollup("user");
    const auto cgroups = by_rollup("cgroup");
    store.reset();
    const std::string whole = read_file();
    auto on_page = rollups_on_pages(file());
    const std::set<std::size_t> with_both_copies = blocks_with_both_copies(file());
    std::size_t blocks_with_losses = 0;
    for (std::size_t block = 0; block < whole.size() / block_bytes; ++block) {
        CAPTURE(block);
        replace_file(std::string(whole).replace(block * block_bytes, block_bytes, block_bytes, '\0'));
        auto users_now = by_rollup("user");
        auto cgroups_now = by_rollup("cgroup");
        std::set<std::int64_t> lost;
        for (const auto& [rollup, sums] : users) {
            if (!users_now.contains(rollup)) {
                lost.insert(rollup);
                const WallTime end = morning + 10s * rollup;
                REQUIRE(
                    mentions(history({"user"}, {end - 10s, end}).notes, "Damage to the database has lost"));
            } else {
                REQUIRE(users_now[rollup] == sums);
                const WallTime end = morning + 10s * rollup;
                REQUIRE((cgroups_now[rollup] == cgroups.at(rollup) ||
                         (with_both_copies.contains(block) &&
                          mentions(history({"cgroup"}, {end - 10s, end}).notes, "lost the cgroups"))));
            }
        }
        static_assert(block_bytes == 2 * usual_page_bytes);
        std::set<std::int64_t> on_block = on_page[static_cast<std::int64_t>(2 * block + 1)];
        on_block.merge(on_page[static_cast<std::int64_t>(2 * block + 2)]);
        REQUIRE(lost == on_block);
        REQUIRE(mentions(history({"user"}).notes, "Damage") == (!lost.empty() || cgroups_now != cgroups));
        blocks_with_losses += lost.empty() ? 0 : 1;
        CHECK((exited({}).rows.size() == 360 || mentions(exited({}).notes, "no longer kept")));
        append(ten_seconds(1h));
        CHECK(Database(file()).integer("SELECT max(id) FROM rollup") == 121);
    }
    CHECK(blocks_with_losses >= 4);
}

TEST_CASE_METHOD(DamagedStore,
                 "a changed count is mended from another table, or else its rollup is named as lost") {
    fill(3);
    const auto users = by_rollup("user");
    const auto cgroups = by_rollup("cgroup");
    const bool has_checksums = GENERATE(false, true);
    if (!has_checksums) {
        execute("UPDATE rollup SET task_checksum = NULL");  // as at version 1
    }
    const auto change = [&](const std::string& table, int by) {
        execute("UPDATE " + table + " SET c0 = c0 + " + std::to_string(by) +
                " WHERE rollup = 2 AND c0 = 1001000");
    };
    SECTION("in one table") {
        change(GENERATE("user_usage", "workload_usage"), 1 << 30);
        CHECK(by_rollup("user") == users);
        CHECK(by_rollup("cgroup") == cgroups);
        CHECK(history({}).notes.empty());
    }
    SECTION("in all but the sums by user") {
        change_thread(1);
        change("workload_usage", 2);
        CHECK(mentions(history({"cgroup"}).notes, "lost the cgroups and commands of rollup 2 "));
        CHECK(by_rollup("user") == users);
    }
    SECTION("in all") {
        change_thread(1);
        change("workload_usage", 2);
        change("user_usage", 3);
        const Asked answer = history({"user"});
        if (!has_checksums) {
            // Nothing shows which sum is right, so none is thrown away.
            CHECK(mentions(answer.notes, "do not balance in rollup 2 "));
            CHECK((answer.gaps.empty() && !warns("damaged")));
            return;
        }
        CHECK(mentions(answer.notes, "lost rollup 2 "));
        CHECK((answer.gaps.size() == 1 && summary(answer) == "1000=2002000 1001=2002002 1002=2002004 "));
        CHECK(history({"user"}, {.since = morning + 20s}).notes.empty());
    }
    restart();
    CHECK(warns("cpc.db.damaged-1"));
    CHECK(store->take_checkpoint().parts.size() == 3);
    std::filesystem::remove(file() + ".damaged-1");
    std::filesystem::remove(file() + ".damaged-1-wal");
    append(ten_seconds(1h));
    CHECK(!warns("damaged"));
}

TEST_CASE_METHOD(DamagedStore, "a name that has changed in one of its two copies is mended") {
    fill(3);
    const auto cgroups = by_rollup("cgroup");
    store.reset();
    std::string bytes = read_file();
    bytes.at(GENERATE(false, true) ? bytes.find("xjob4") : bytes.rfind("xjob4")) = 'y';
    replace_file(bytes);
    CHECK(by_rollup("cgroup") == cgroups);
    CHECK(history({"cgroup"}).notes.empty());
}

TEST_CASE_METHOD(DamagedStore, "a changed age deletes nothing") {
    fill(3);
    const std::string before = summary(history({"user"}));
    execute("UPDATE rollup SET age_ns = age_ns | 1 << 59 WHERE id = 3");
    append(ten_seconds(30s));
    settle();
    CHECK(summary(history({"user"})) == before);
}

TEST_CASE_METHOD(DamagedStore, "a changed count is found before it is merged") {
    fill(3);
    const std::string before = summary(history({"user"}));
    change_thread(1);
    retention.keep = {1s, 1s, 1s, Duration::max()};
    restart();
    for (const Duration offset : {48h, 49h}) {
        append(ten_seconds(offset));
        settle();
    }
    CHECK(Database(file()).integer("SELECT id FROM rollup WHERE first_id = 1") == 3);
    CHECK(summary(history({"user"})) == before);
    CHECK(warns("damaged"));
}

TEST_CASE_METHOD(DamagedStore,
                 "books that version 1 stored unbalanced are kept and named, also after a merge") {
    fill(3);
    execute("UPDATE rollup SET task_checksum = NULL; UPDATE core_usage SET c3 = 7 WHERE rollup = 2");
    const std::string before = summary(history({"user"}));
    CHECK(mentions(history({"user"}).notes, "do not balance in rollup 2 "));
    retention.keep = {1s, 1s, 1s, Duration::max()};
    restart();
    append(ten_seconds(48h));
    settle();
    CHECK(summary(history({"user"})) == before);
    CHECK(mentions(history({"user"}).notes, "do not balance in rollup 2 "));
    CHECK(!warns("damaged"));
}

TEST_CASE_METHOD(DamagedStore, "a checkpoint with a damaged part is not used") {
    fill(2);
    // The last eight bytes are the checksum and the length.
    const std::string change =
        GENERATE("gzip = CAST(substr(gzip, 1, length(gzip) - 8) || x'0000000001000000' AS BLOB)",
                 "length = 0", "length = -1 << 40");
    execute("UPDATE checkpoint SET " + change + " WHERE id = 2");
    restart();
    CHECK(store->take_checkpoint().parts.empty());
}

TEST_CASE_METHOD(DamagedStore, "a file with the pages of version 1 is salvaged without its header") {
    fill(3);
    const std::string users = summary(history({"user"}));
    store.reset();
    execute("PRAGMA journal_mode = DELETE; PRAGMA page_size = 4096; VACUUM; PRAGMA journal_mode = WAL");
    std::string bytes = read_file();
    std::string wal;
    SECTION("by its map of pages") {
        bytes.replace(0, 100, 100, '\0');
    }
    SECTION("by its WAL") {
        Database database(file());
        database.execute("VACUUM");
        std::ostringstream all;
        all << std::ifstream(file() + "-wal").rdbuf();
        wal = all.str();
        bytes.clear();
    }
    std::ofstream(file()) << bytes;
    std::ofstream(file() + "-wal") << wal;
    restart();
    CHECK(warns("damaged"));
    CHECK(summary(history({"user"})) == users);
}

TEST_CASE_METHOD(DamagedStore, "a pack that cannot be read costs only its tasks, and both answers say so") {
    fill(3);
    const std::string users = summary(history({"user"}));
    const std::string change = GENERATE("records = x'1c'", "records = x''", "records = x'1a1a1a1a1ad5'",
                                        "tasks = 2", "layout = 9", "workload = 999");
    execute("UPDATE pack SET " + change + " WHERE id = 2 << 24");
    restart();
    CHECK(mentions(history({"thread"}).notes, "lost the threads and processes of rollup 2 "));
    CHECK(summary(history({"user"})) == users);
    const Asked exits = exited({});
    CHECK((exits.rows.size() == 8 && mentions(exits.notes, "no longer kept")));
}

}  // namespace cpc::test
