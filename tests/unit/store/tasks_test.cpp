#include <catch2/catch.hpp>

#include "scratch_store.hpp"
#include "store/sqlite.hpp"

namespace cpc::test {
namespace {

/// An interval that holds the whole life of a process with one thread.
Interval life(const ThreadInfo& only, Count cpu_ns) {
    Interval interval = ten_seconds(0s, {{only, only.name, counted(cpu_ns)}});
    interval.exited_threads = {{only, only.name, {{only.owner, counted(cpu_ns)}}}};
    interval.exited_processes = {{only, 1, 0, {{only.owner, counted(cpu_ns)}}}};
    return interval;
}

}  // namespace

TEST_CASE_METHOD(ScratchStore, "a key is one task across a restart, and another after a reboot") {
    append(ten_seconds(0s, {{task(1, "a"), "a", counted(1)}}));
    restart();
    append(life(task(1, "a"), 20));
    CHECK(summary(exited({"thread"})) == "a=20 ");
    restart(usual, "second");
    CHECK(exited({"thread"}).rows.empty());
    append(life(task(1, "b"), 300));
    for (const char* by : {"thread", "process"}) {
        CHECK(summary(history({by})) == "a=21 b=300 ");
        CHECK(summary(exited({by})) == "b=300 ");
    }
}

TEST_CASE_METHOD(ScratchStore, "a reused pid gives two rows, and pid 0 gives none in its row") {
    ThreadInfo next = task(2, "b");
    next.pid = Pid{701};
    ThreadInfo outside = task(3, "c");
    outside.pid = {};
    outside.tid = {};
    append(life(task(1, "a"), 1));
    append(life(next, 20));
    append(life(outside, 300));
    CHECK(summary(history({.by = "process", .pid = Pid{701}})) == "a=1 b=20 ");
    CHECK(summary(exited({.by = "process", .pid = Pid{701}})) == "a=1 b=20 ");
    const Row row = exited({.name = "c"}).rows.at(0);
    CHECK((row.work.pid == Pid{} && row.work.tid == Tid{} && row.work.exited == true));
}

TEST_CASE_METHOD(ScratchStore, "names and cgroups may be any bytes") {
    const auto name = GENERATE(std::string(), std::string("a\0b", 3), std::string("\xff\xfe\x1b[2J"),
                               std::string("';DROP TABLE a;"), std::string("007"));
    // No path has a NUL.
    const std::string path = "/" + name.substr(0, name.find('\0'));
    append(life(task(1, name, 4'294'967'294, path), 5));
    append(life(task(2, "a"), 6));
    const Query selection{.name = name, .cgroup = path};
    for (const Asked& answer : {history(selection), exited(selection)}) {
        CHECK(summary(answer) == name + "=5 ");
        CHECK(*answer.rows.at(0).work.cgroup == path);
        CHECK(answer.rows.at(0).work.uid == Uid{4'294'967'294});
    }
}

TEST_CASE_METHOD(ScratchStore, "a viewer learns nothing of what a task did under another owner") {
    const ThreadInfo shell = task(1, "sh");
    ThreadInfo secret = task(1, "secret");
    secret.owner = GENERATE(Owner{Uid{1000}, true}, Owner{Uid{0}, false});
    Interval interval = ten_seconds(0s, {{shell, "sh", counted(1)}, {secret, "secret", counted(20)}});
    const std::vector<OwnedCounts> parts = {{shell.owner, counted(1)}, {secret.owner, counted(20)}};
    interval.exited_threads = {{secret, "secret", parts}, {task(2, "mine"), "mine", parts}};
    interval.exited_processes = {{secret, 1, 0, parts}, {task(2, "mine"), 1, 0, parts}};
    append(interval);
    for (const char* by : {"thread", "process"}) {
        CHECK(summary(history_for(Uid{1000}, {.by = by})) == "sh=1 ");
        CHECK(history_for(Uid{1000}, {.by = by, .name = "secret"}).rows.empty());
        CHECK(history_for(Uid{1001}, {.by = by}).rows.empty());
        CHECK(summary(exited_for(Uid{1000}, {.by = by})) == "mine=1 ");
        CHECK(summary(exited({by})) == "mine=21 secret=21 ");
    }
    CHECK(summary(history_for(Uid{1000}, {.by = "command"})) == "sh=1 ");
    CHECK(summary(history({"command"})) == "secret=20 sh=1 ");
}

TEST_CASE_METHOD(ScratchStore,
                 "a task that a full table lost sight of has an exit for each part of its life") {
    append(life(task(1, "a"), 5));
    append(life(task(1, "a"), 70));
    CHECK(summary(exited({"process"})) == "a=70 a=5 ");
    CHECK(Database(file()).integer("SELECT sum(count) FROM exited_processes WHERE event = 'cpu-time'") == 75);
}

TEST_CASE_METHOD(ScratchStore, "the exits of a task with two owners add up") {
    for (const int cpu_ns : {5, 7, 1}) {
        Interval interval = life(task(1, "a"), cpu_ns);
        interval.exited_threads[0].parts.push_back({{Uid{0}}, counted(100)});
        interval.exited_processes[0].parts.push_back({{Uid{0}}, counted(1000)});
        append(interval);
    }
    CHECK(summary(exited({"thread"})) == "a=313 ");
    CHECK(summary(exited({"process"})) == "a=3013 ");
    CHECK(exited({"process"}).rows.at(0).work.threads ==
          3 * life(task(1, "a"), 1).exited_processes[0].threads);
}

TEST_CASE_METHOD(ScratchStore, "two copies of one cgroup path make one row") {
    append(ten_seconds(0s, {{task(1, "a"), "a", counted(1)}, {task(1, "a"), "a", counted(20)}}));
    CHECK(summary(history({"thread"})) == "a=21 ");
}

TEST_CASE_METHOD(ScratchStore, "200,000 exited threads all come back", "[bulk]") {
    ThreadInfo brief = task(1, "brief");
    for (int rollup = 0; rollup < 50; ++rollup) {
        Interval interval = ten_seconds(rollup * 10s);
        for (int count = 0; count < 4000; ++count) {
            brief.key = ThreadKey{raw(brief.key) + 1};
            interval.add({brief, "brief", counted(3)});
            interval.exited_threads.push_back({brief, "brief", {{brief.owner, counted(3)}}});
        }
        append(std::move(interval));
    }
    CHECK(exited({.pid = brief.pid}).rows.size() == 200'000);
    CHECK(history({.pid = brief.pid}).rows.size() == 200'000);
    CHECK(summary(history({"process"})) == "brief=600000 ");
}

TEST_CASE_METHOD(ScratchStore, "an answer is refused once it passes the row limit") {
    std::vector<Usage> usage;
    for (int key = 1; key <= 1001; ++key) {
        usage.push_back({task(key, "a"), "a", counted(1)});
    }
    append(ten_seconds(0s, usage));
    CHECK(history({.max_rows = 1001}).rows.size() == 1001);
    CHECK_THROWS_MATCHES(history({.max_rows = 1000}), Error,
                         Catch::Predicate<Error>([](const Error& error) { return error.code() == E2BIG; }));
}

TEST_CASE_METHOD(ScratchStore, "a query that is late is refused, and one that nobody wants is dropped") {
    Interval interval = ten_seconds(0s);
    for (int key = 1; key <= 5000; ++key) {
        interval.add({task(key, "a"), "a", counted(1)});
    }
    append(std::move(interval));
    CHECK_THROWS_WITH(history({"thread"}, {}, {.time = 0s}), Catch::Contains("takes more than 0 s"));
    // The store lets go of the callback without calling it.
    CHECK_THROWS_AS(history({"thread"}, {}, {.abandoned = [asked = 0]() mutable { return ++asked > 1; }}),
                    std::future_error);
    CHECK(history({"thread"}, {}, {.time = 1h}).rows.size() == 5000);
}

}  // namespace cpc::test
