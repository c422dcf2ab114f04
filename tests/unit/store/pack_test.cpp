// Packed tasks, as the store reads them and as plain SQL does.
#include <fmt/core.h>

#include <catch2/catch.hpp>
#include <random>
#include <set>

#include "scratch_store.hpp"
#include "store/sqlite.hpp"

namespace cpc::test {
namespace {

const Layout with_charges = {"cpu-time", "context-switches", "migrations",     "cycles",
                             "tsc",      "charged:cpu-time", "charged:cycles", "charged:tsc"};

using Lines = std::multiset<std::string>;

/// Random tasks, with the rows that each view must have for them.
struct PackedStore : ScratchStore {
    PackedStore() { restart(with_charges); }

    Counts any_counts() {
        // Cycles are unknown for some tasks, and partial for others.
        Counts counts = {.marks =
                             std::array<Marks, 3>{{{0xff}, {0xb7, 0x48}, {0xff, 0x48, 0x10}}}[chance() % 3]};
        for (std::size_t column = 0; column < with_charges.size(); ++column) {
            const Count any = chance() % 3 == 0 ? 0 : chance() >> chance() % 64;
            const Count value = column >= 5 && chance() % 2 == 0 ? counts[column == 5 ? 0 : column - 3] : any;
            counts.values.set(column, counts.marks.known(column) ? value : 0);
        }
        counts.values.set(0, 1 + counts[0] % 1'000'000);
        return counts;
    }

    static void expect(Lines& lines, const std::string& task, const Counts& counts) {
        for (std::size_t column = 0; column < with_charges.size(); ++column) {
            const Amount amount = counts.amount(column);
            lines.insert(fmt::format("{} {} {} {:d} {:d}", task, with_charges[column],
                                     amount.known() ? to_decimal(amount.value) : "null", amount.partial(),
                                     amount.estimated()));
        }
    }

    void add_task(Interval& interval) {
        const std::uint64_t key = chance() >> 1;
        ThreadInfo thread = task(1, "name" + std::to_string(chance() % 2), 1000 + chance() % 2);
        thread.key = ThreadKey{key};
        thread.tid = static_cast<Tid>(chance() % 2 == 0 ? key & 0x3fffff : 1 + chance() % 4'000'000);
        thread.started = interval.end - std::chrono::seconds(chance() % 100'000);
        thread.ended = interval.end - std::chrono::seconds(chance() % 10);
        const bool alone = chance() % 2 == 0;
        if (alone) {
            thread.process = ProcessKey{key};
            thread.pid = static_cast<Pid>(raw(thread.tid));
        }
        const std::string ids = fmt::format("{} {} {} {} {} {}", key, raw(thread.process), raw(thread.tid),
                                            raw(thread.pid), thread.name, raw(thread.owner.uid));
        const std::string times = fmt::format("{} {}", thread.started.time_since_epoch() / 1s,
                                              thread.ended->time_since_epoch() / 1s);
        const Counts gain = any_counts();
        interval.add({thread, thread.name, gain});
        interval.cores.at(Cpu{0}).total += gain;
        expect(usage, ids, gain);
        cpu_ns += gain[0];
        if (chance() % 4 == 0) {
            return;
        }
        const Counts lifetime = chance() % 4 == 0 ? any_counts() : gain;
        interval.exited_threads.push_back({thread, thread.name, {{thread.owner, lifetime}}});
        expect(threads, ids + " " + times, lifetime);
        expect(thread_rows, std::to_string(key), lifetime);
        if (alone) {
            const std::uint64_t count = 1 + chance() % 2;
            const Counts all = count == 1 ? lifetime : any_counts();
            interval.exited_processes.push_back({thread, count, 0, {{thread.owner, all}}});
            expect(processes, fmt::format("{} {} {} {}", key, raw(thread.pid), count, times), all);
        }
    }

    Lines view(const std::string& name, const std::string& columns) const {
        Database database(file());
        Statement row(database,
                      fmt::format("SELECT {}, event, coalesce(count, 'null'), partial, scaled, NULL FROM {}",
                                  columns, name));
        Lines lines;
        while (row.next()) {
            std::string line = row.bytes(0);
            for (int column = 1; !row.null(column); ++column) {
                line += " " + row.bytes(column);
            }
            lines.insert(line);
        }
        return lines;
    }

    void check_exits() const {
        const std::string times = "strftime('%s', started), strftime('%s', ended)";
        CHECK((view("exited_threads", "thread_id, process_id, tid, pid, name, uid, " + times) == threads));
        CHECK((view("exited_processes", "process_id, pid, threads, " + times) == processes));
        Lines listed;
        for (const Row& row : exited({"thread"}).rows) {
            expect(listed, std::to_string(raw(row.work.thread)), row.counts);
        }
        CHECK((listed == thread_rows));
    }

    std::mt19937_64 chance{7};
    Lines usage, threads, processes, thread_rows;
    Count cpu_ns = 0;
};

/// Short processes of one user, each with 1 ns.
Interval short_processes(Duration offset, int first_key, int count, std::uint32_t uid) {
    std::vector<Usage> usage;
    for (int key = first_key; key < first_key + count; ++key) {
        usage.push_back({task(key, "sh", uid), "sh", counted(1)});
    }
    Interval interval = ten_seconds(offset, usage);
    for (const Usage& exit : usage) {
        interval.exited_threads.push_back({exit.thread, "sh", {{exit.thread.owner, exit.counts}}});
        interval.exited_processes.push_back({exit.thread, 1, 0, {{exit.thread.owner, exit.counts}}});
    }
    return interval;
}

}  // namespace

TEST_CASE_METHOD(PackedStore, "the views have every task as it was stored, and its exits after a merge") {
    for (const Duration offset : {0s, 10s}) {
        Interval interval = ten_seconds(offset);
        for (int count = 0; count < 300; ++count) {
            add_task(interval);
        }
        append(interval);
    }
    CHECK((view("thread_counts", "thread_id, process_id, tid, pid, name, uid") == usage));
    check_exits();

    retention.keep = {1s, 1s, Duration::max(), Duration::max()};
    restart(with_charges);
    for (const Duration offset : {2h, 4h}) {
        append(ten_seconds(offset));
        settle();
    }
    CHECK(view("thread_counts", "tid").empty());
    check_exits();
    Count stored_ns = 0;
    for (const Row& row : history({"process"}).rows) {
        stored_ns += row.counts[0];
    }
    CHECK((stored_ns == cpu_ns));
}

TEST_CASE_METHOD(ScratchStore, "a short process is stored once") {
    append(short_processes(0s, 1, 1200, 1000));
    Database database(file());
    CHECK(database.integer("SELECT sum(tasks) FROM pack") == 1200);
    for (const std::string view : {"thread_counts", "exited_threads", "exited_processes"}) {
        CHECK(database.integer("SELECT sum(count) FROM " + view + " WHERE event = 'cpu-time'") == 1200);
    }
}

TEST_CASE_METHOD(ScratchStore, "trimming cuts within a pack, and leaves its usage and a quiet user's exits") {
    retention.exits = 100;
    restart();
    append(short_processes(0s, 1, 30, 1));
    append(short_processes(10s, 100, 1000, 2));
    settle();
    for (const char* by : {"thread", "process"}) {
        CHECK(exited({.by = by, .uid = Uid{1}}).rows.size() == 30);
        CHECK(exited({.by = by, .uid = Uid{2}}).rows.size() == 70);
        CHECK(history({by}).rows.size() == 1030);
    }
    CHECK(!warns("damaged"));
}

}  // namespace cpc::test
