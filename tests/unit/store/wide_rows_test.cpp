#include <catch2/catch.hpp>

#include "scratch_store.hpp"
#include "store/catalog.hpp"

namespace cpc::test {
namespace {

// 15 and 16 are on either side of the split between the two SQL columns of marks.
constexpr std::uint64_t partial_columns = 1 << 15 | 1 << 16 | 1 << 23;
constexpr std::uint64_t scaled_columns = 1 << 1 | 1 << 18 | 1 << 23;
constexpr std::size_t unknown_column = 21;
constexpr std::size_t huge_column = 22;

/// `times` the counts of one interval, which have a different value in every column.
Counts wide_counts(Count times) {
    Counts counts{.marks = {.counted = 0xffffff ^ 1 << unknown_column,
                            .missed = partial_columns | 1 << unknown_column,
                            .scaled = scaled_columns}};
    for (std::size_t column = 0; column < 24; ++column) {
        counts.values.set(column, times * (100 + column));
    }
    counts.values.set(unknown_column, 0);
    counts.values.add(huge_column, times << 63);
    return counts;
}

/// Ten seconds in which a task ran and exited, and as much again was unattributed.
Interval wide_interval(int index) {
    const ThreadInfo thread = task(1 + index, "wide");
    Interval interval = ten_seconds(index * 10s, {{thread, "wide", wide_counts(1)}});
    interval.exited_threads = {{thread, "wide", {{thread.owner, wide_counts(1)}}}};
    interval.exited_processes = {{thread, 1, 0, {{thread.owner, wide_counts(1)}}}};
    CoreUsage& core = interval.cores[Cpu{0}];
    core.unattributed = wide_counts(1);
    core.total += core.unattributed;
    core.quality.assign(24, {.measured_ns = core.total[0]});
    core.quality[unknown_column] = {.unavailable_ns = core.total[0], .reason = "absent"};
    core.quality[23] = {.measured_ns = core.total[0] - 7, .estimated_ns = 7, .reason = "shared"};
    return interval;
}

struct WideStore : ScratchStore {
    WideStore() {
        while (layout.size() < 24) {
            layout.push_back("e" + std::to_string(layout.size()));
        }
        restart(layout);
        append(wide_interval(0));
        append(wide_interval(1));
    }

    /// "EVENT=COUNT/PARTIAL/SCALED " for each column.
    std::string spell(const Counts& counts) const {
        std::string text;
        for (std::size_t column = 0; column < layout.size(); ++column) {
            const Amount amount = counts.amount(column);
            text += layout[column] + "=" + (amount.known() ? to_decimal(amount.value) : "null") +
                    (amount.partial() ? "/1" : "/0") + (amount.estimated() ? "/1 " : "/0 ");
        }
        return text;
    }

    void expect_history() const {
        for (const char* by : {"thread", "process", "cgroup", "user"}) {
            const Answer answer = history({by});
            Counts sum;
            for (const Row& row : answer.rows) {
                sum += row.counts;
            }
            CHECK(spell(sum) == spell(wide_counts(2)));
            CHECK(spell(answer.unattributed.value()) == spell(wide_counts(2)));
            CHECK(answer.quality.at(unknown_column).reason == "absent");
            CHECK(answer.quality.at(23).estimated_ns == 14);
        }
        CHECK(spell(history({"core"}).rows.at(0).counts) == spell(wide_counts(4)));
    }

    Layout layout = usual;
};

}  // namespace

TEST_CASE_METHOD(WideStore, "24 columns keep their values and marks in history, merged or not") {
    expect_history();
    // Processes but no threads are left in the tier of hours.
    retention.keep = {0s, GENERATE(Duration(1h), Duration(0s)), 1h, 1h};
    restart(layout);
    append(ten_seconds(1h));
    settle();
    Database(file()).execute("DELETE FROM rollup WHERE id = 3");
    REQUIRE(Database(file()).integer("SELECT count(*) FROM rollup") == 1);
    expect_history();
}

TEST_CASE_METHOD(WideStore, "24 columns keep their values and marks in exits") {
    const Answer answer = exited({GENERATE(as<const char*>(), "thread", "process")});
    REQUIRE(answer.rows.size() == 2);
    CHECK(spell(answer.rows[1].counts) == spell(wide_counts(1)));
}

TEST_CASE_METHOD(WideStore, "24 columns keep their values and marks in the views") {
    const auto [rows, times] = GENERATE(table<std::string, int>({
        {"workload_counts WHERE rollup = 1", 1},
        {"thread_counts WHERE rollup = 1", 1},
        {"core_counts WHERE rollup = 1 AND state = 'busy'", 2},
        {"unattributed_counts WHERE rollup = 1", 1},
        {"exited_threads WHERE pid = 701", 1},
        {"exited_processes WHERE pid = 701", 1},
    }));
    Database database(file());
    Statement row(
        database,
        "SELECT event || '=' || ifnull(count, 'null') || '/' || partial || '/' || scaled FROM " + rows);
    std::string text;
    while (row.next()) {
        text += row.bytes(0) + " ";
    }
    CHECK(text == spell(wide_counts(times)));
}

TEST_CASE_METHOD(ScratchStore, "the catalog lets go of old workloads, and finds them again") {
    Database database(file());
    const Transaction unsaved(database, Transaction::Mode::write);
    Interner interner(database);
    Catalog catalog(database);
    const auto look_up = [&](int number) {
        return catalog.workload(interner.workload(task(1, "a", 0, "/" + std::to_string(number)), "a"));
    };
    const Workload first = look_up(0);
    for (int number = 1; number < 20'000; ++number) {
        look_up(number);
    }
    CHECK(first.cgroup.use_count() == 1);
    CHECK(*first.cgroup == "/0");
    CHECK(*look_up(0).cgroup == "/0");
}

}  // namespace cpc::test
