#include <catch2/catch.hpp>
#include <random>

#include "scratch_store.hpp"
#include "store/sqlite.hpp"

namespace cpc::test {
namespace {

struct AgeingStore : ScratchStore {
    void keep(std::array<Duration, 4> times) {
        retention.keep = times;
        restart();
    }
    void run(Duration from, Duration to) const {
        for (; from < to; from += 10s) {
            append(ten_seconds(from, {{task(1, "a"), "a", counted(1)}}));
        }
        settle();
    }
    std::int64_t value(const std::string& sql) const { return Database(file()).integer(sql); }
};

std::string text_of(const Counts& counts) {
    std::string text;
    for (std::size_t column = 0; column < usual.size(); ++column) {
        text += (counts.marks.known(column) ? to_decimal(counts[column]) : "null") +
                (counts.marks.partial(column) ? "p" : "") + (counts.marks.estimated(column) ? "s " : " ");
    }
    return text;
}

/// What must come out of a store, summed without it.
struct Oracle {
    using Sums = std::map<std::string, Counts>;

    void add(const Interval& interval) {
        for (const auto& [key, usage] : interval.usage) {
            const Owner& owner = usage.thread.owner;
            users[std::to_string(raw(owner.uid))] += usage.counts;
            cgroups[*usage.thread.cgroup] += usage.counts;
            all += usage.counts;
            if (owner == Owner{Uid(1)}) {
                visible += usage.counts;
            }
        }
        for (const auto& [cpu, core] : interval.cores) {
            cores[std::to_string(raw(cpu))] += core.busy();
            quality[cpu] += core.quality[3];
            unattributed += core.unattributed[0];
        }
        elapsed += interval.elapsed;
    }

    static void expect(const Asked& answer, const Sums& sums) {
        CHECK(answer.rows.size() == sums.size());
        for (const Row& row : answer.rows) {
            const std::string key =
                field_text(answer.query, row, answer.query.by.keys[0]->fields[0].name).value();
            CHECK(text_of(row.counts) == text_of(sums.at(key)));
        }
    }

    static void expect_sum(const Answer& answer, const Counts& expected) {
        Counts sum;
        for (const Row& row : answer.rows) {
            sum += row.counts;
        }
        CHECK(text_of(sum) == text_of(expected));
    }

    void check(const ScratchStore& store) const {
        expect(store.history({"user"}), users);
        expect(store.history({"cgroup"}), cgroups);
        expect(store.history({"core"}), cores);
        for (const char* by : {"thread", "process", "command", "user"}) {
            expect_sum(store.history({by}), all);
            expect_sum(store.history_for(Uid{1}, {.by = by}), visible);
        }
        for (const auto& [cpu, expected] : quality) {
            const Quality got = store.history({.by = "core", .cpu = cpu}).quality[3];
            CHECK(
                (std::tie(got.measured_ns, got.estimated_ns, got.paused_ns, got.reason) ==
                 std::tie(expected.measured_ns, expected.estimated_ns, expected.paused_ns, expected.reason)));
        }
        const Answer whole = store.history({"user"});
        CHECK(whole.elapsed == elapsed);
        CHECK(((*whole.unattributed)[0] == unattributed));
    }

    Sums users, cgroups, cores;
    Counts all, visible;
    std::map<Cpu, Quality> quality;
    Count unattributed = 0;
    Duration elapsed{};
};

Interval random_interval(std::mt19937_64& random, WallTime start, Duration length) {
    Interval interval{.start = start, .end = start + length, .elapsed = length};
    // The last event is measured, scaled or paused.
    const std::size_t state = random() % 8;
    const Marks marks{.counted = state == 0 ? 0b0111U : 0b1111U,
                      .missed = state == 0 ? 0b1000U : 0,
                      .scaled = state == 1 ? 0b1000U : 0};
    const auto gain = [&] {
        return Counts{{1 + random() % 1000, random() % 9, 0, state == 0 ? 0 : random()}, marks};
    };
    for (const Cpu cpu : {Cpu{0}, Cpu{2}}) {
        CoreUsage& core = interval.cores[cpu];
        core.idle = gain();
        core.unattributed = gain();
        (core.total += core.idle) += core.unattributed;
        for (std::size_t count = random() % 150; count > 0; --count) {
            const int key = 1 + static_cast<int>(random() % 2000);
            ThreadInfo thread = task(key, "t" + std::to_string(key), static_cast<std::uint32_t>(random() % 3),
                                     "/g" + std::to_string(key % 5));
            thread.process = ProcessKey(1 + key / 3);
            thread.owner.restricted = random() % 5 == 0;
            const Usage usage{thread, "c" + std::to_string(random() % 400), gain()};
            interval.add(usage);
            core.total += usage.counts;
            if (random() % 4 == 0) {
                interval.exited_threads.push_back({thread, usage.command, {{thread.owner, usage.counts}}});
            }
        }
        const Count time = core.total[0];
        core.quality.assign(usual.size(), {.measured_ns = time});
        if (state < 2) {
            core.quality[3] = state == 0 ? Quality{.paused_ns = time, .reason = "paused"}
                                         : Quality{1, time - 1, 0, 0, "shared"};
        }
    }
    return interval;
}

}  // namespace

TEST_CASE_METHOD(ScratchStore, "any order of restarts, clock steps and folds conserves totals and marks",
                 "[bulk]") {
    const int seed = GENERATE(range(0, 4));
    CAPTURE(seed);
    std::mt19937_64 random(seed);
    cap = seed % 2 == 0 ? 1 << 20 : 0;
    retention = {.keep = {30s, 10min, 5h, Duration::max()}, .exits = 100};
    restart();
    Oracle oracle;
    WallTime now = morning;
    for (int round = 1; round <= 120; ++round) {
        if (random() % 15 == 0) {
            restart(usual, "boot " + std::to_string(round / 50));
            now += std::chrono::seconds(random() % 100);
        }
        Interval interval =
            random_interval(random, now, std::array<Duration, 5>{1s, 10s, 10s, 7min, 1h}.at(random() % 5));
        if (random() % 25 == 0) {
            interval.end += random() % 2 == 0 ? -24h : 365 * 24h;
        }
        now = interval.end;
        oracle.add(interval);
        if (random() % 6 == 0) {
            interval.fold({random() % 50, random() % 50, random() % 50});
        }
        append(std::move(interval));
        if (round % 60 == 0) {
            oracle.check(*this);
        }
    }
    settle();
    oracle.check(*this);
    CHECK((cap == 0 || bytes() <= cap));
    Database database(file());
    CHECK(database.integer("SELECT count(*) FROM rollup") < 100);
    CHECK(database.integer("SELECT sum(id - first_id + 1) FROM rollup") == 120);
    CHECK(database.integer("SELECT count(*) FROM pragma_foreign_key_check") == 0);
    database.check_integrity();
}

TEST_CASE_METHOD(AgeingStore, "rollups age into minutes and hours, and days are deleted") {
    keep({1min, 5min, 24h, 48h});
    run(0s, 10min);
    CHECK(value("SELECT count(*) FROM rollup WHERE tier = 0") == 6);
    CHECK(value("SELECT count(*) FROM rollup WHERE tier = 1 AND elapsed_ns = 60e9") == 9);
    const Asked fine = history({}, {.since = morning + 9min});
    CHECK((summary(fine) == "a=6 " && fine.resolution == 10s && fine.notes.empty()));
    const Asked minutes = history({}, {.step = 1min});
    CHECK((minutes.rows.size() == 10 && minutes.resolution == 1min && minutes.notes.empty()));
    CHECK(mentions(history({}, {.step = 10s}).notes, "coarser"));
    const Asked within = history({}, {morning + 10s, morning + 30s});
    CHECK((within.gaps.empty() && mentions(within.notes, "coarser")));

    const auto pass = [&](Duration from, Duration length) {
        Interval idle = ten_seconds(from);
        idle.end = idle.start + (idle.elapsed = length);
        append(idle);
        settle();
    };
    pass(10min, 2h);
    CHECK(value("SELECT elapsed_ns / 1e9 FROM rollup WHERE tier = 2 AND first_id = 1 AND id = 60") == 600);
    CHECK(summary(history({"process"})) == "a=60 ");
    pass(130min, 49h);
    CHECK(history({"user"}).rows.empty());
    CHECK(history({}).elapsed == 49h);
}

TEST_CASE_METHOD(AgeingStore, "a gap within a merged rollup is still answered") {
    keep({1s, 1s, 24h, 48h});
    run(0s, 20s);
    run(40s, 1min);
    run(2h, 2h + 20s);
    CHECK(value("SELECT id FROM rollup WHERE first_id = 1") == 4);
    const Asked answer = history({"user"}, {.until = morning + 1min});
    REQUIRE(answer.gaps.size() == 1);
    CHECK((answer.gaps[0].start == morning + 20s && answer.gaps[0].end == morning + 40s));
    CHECK((answer.elapsed == 40s && answer.notes.empty()));
}

TEST_CASE_METHOD(AgeingStore, "steps of the wall clock age nothing") {
    keep({1h, 2h, 3h, 4h});
    run(0s, 1min);
    run(365 * 24h, 365 * 24h + 1min);
    run(-24h, -24h + 1min);
    CHECK(value("SELECT count(*) FROM rollup WHERE tier = 0") == 18);
    CHECK(summary(history({})) == "a=18 ");
}

TEST_CASE_METHOD(ScratchStore, "folded work is the viewer's own other row, or a note under a filter") {
    Interval interval = ten_seconds(0s, {{task(1, "big"), "big", counted(100)},
                                         {task(2, "mid"), "mid", counted(20)},
                                         {task(3, "low"), "low", counted(3)},
                                         {task(4, "web", 33), "web", counted(4)}});
    interval.fold({.threads = 1, .processes = 2, .commands = 3});
    append(interval);
    CHECK(summary(history({})) == "=27 big=100 ");
    CHECK(summary(history_for(Uid{33}, {})) == "=4 ");
    CHECK(summary(history({"process"})) == "=7 big=100 mid=20 ");
    CHECK(summary(history({"command"})) == "=3 big=100 mid=20 web=4 ");
    CHECK(history({"user"}).notes.empty());
    const Asked one = history({.pid = Pid(702)});
    CHECK(
        (summary(one) == "=20 " && one.rows[0].kind == Row::Kind::folded && mentions(one.notes, "too low")));
    CHECK(mentions(history({.by = "user", .name = "low"}).notes, "too low"));
    CHECK(history_for(Uid{33}, {.by = "user", .name = "low"}).notes.empty());
}

TEST_CASE("an interval that waits through a long outage stays small and exact") {
    Interval waiting;
    for (int round = 0; round < 12; ++round) {
        Interval next = ten_seconds(round * 10s);
        for (int key = round * 5000; key < (round + 1) * 5000; ++key) {
            const ThreadInfo thread = task(key, std::to_string(key));
            next.add({thread, thread.name, counted(1)});
            next.exited_threads.push_back({thread});
        }
        waiting.append(std::move(next));
        waiting.limit_memory();
        CHECK(std::max(waiting.usage.size(), waiting.exited_threads.size()) <= 16384);
    }
    Counts sum;
    for (const auto& [key, usage] : waiting.usage) {
        sum += usage.counts;
    }
    CHECK((sum[0] == 60'000 && waiting.exits_lost));
}

}  // namespace cpc::test
