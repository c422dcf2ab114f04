#include <catch2/catch.hpp>

#include "ledger/listing.hpp"

using namespace cpc;

namespace {

const CgroupPath root_cgroup = std::make_shared<const std::string>("/");

/// The only thread of process `number`, which has run for `time_ns` in all.
ThreadReading process(std::uint32_t number, std::uint32_t parent, std::uint64_t time_ns,
                      bool exited = false) {
    return {.slot = number,
            .final = exited,
            .thread = {.key = ThreadKey{number},
                       .process = ProcessKey{number},
                       .parent = ProcessKey{parent},
                       .tid = static_cast<Tid>(number),
                       .pid = static_cast<Pid>(number),
                       .leader = true,
                       .name = "p" + std::to_string(number),
                       .cgroup = root_cgroup,
                       .ended = exited ? std::optional(WallTime{}) : std::nullopt},
            .counts = {time_ns}};
}

Ledger new_ledger() {
    return {builtin_layout(), WallTime{}, Duration{}};
}

std::map<int, std::uint64_t> time_by_pid(const Answer& answer) {
    std::map<int, std::uint64_t> times;
    for (const Row& row : answer.rows) {
        times[raw(row.work.pid)] += static_cast<std::uint64_t>(row.counts[cpu_time_column]);
    }
    return times;
}

using Times = std::map<int, std::uint64_t>;

}  // namespace

TEST_CASE("a slot that is used again starts from zero") {
    Ledger ledger = new_ledger();
    ledger.advance({.threads = {process(1, 0, 500, true)}});
    ThreadReading next = process(2, 0, 7);
    next.slot = 1;
    ledger.advance({.threads = {next}});
    CHECK(time_by_pid(Listing(ledger, {}, std::nullopt).totals()) == Times{{2, 7}});
}

TEST_CASE("a tree has orphans and children that show before their parents, and no strangers") {
    Ledger ledger = new_ledger();
    ledger.advance({.threads = {process(1, 0, 1), process(9, 1, 9)}});
    Descendants tree(ProcessKey{1}, {}, 100);
    tree.follow(ledger.advance({.threads = {process(3, 2, 30), process(8, 9, 80)}}));
    tree.follow(ledger.advance({.threads = {process(2, 1, 20, true)}}));
    tree.follow(ledger.advance({.threads = {process(5, 4, 50, true), process(4, 3, 40, true)}}));
    CHECK(time_by_pid(Listing(ledger, {}, std::nullopt).descendants(tree)) ==
          Times{{2, 20}, {3, 30}, {4, 40}, {5, 50}});
}

TEST_CASE("a tree with more exits than it may keep sums the rest") {
    Ledger ledger = new_ledger();
    Descendants tree(ProcessKey{1}, {}, 1);
    tree.follow(ledger.advance(
        {.threads = {process(2, 1, 20, true), process(3, 1, 30, true), process(4, 1, 40, true)}}));
    CHECK(time_by_pid(Listing(ledger, {}, std::nullopt).descendants(tree)) == Times{{2, 20}, {0, 70}});
}

TEST_CASE("a user sees only the part of a thread that was charged to them") {
    Ledger ledger = new_ledger();
    ThreadReading as_root = process(1, 0, 100);
    as_root.final = true;
    ThreadReading as_user = process(1, 0, 5);
    as_user.slot = 2;
    as_user.sequence = 1;
    as_user.thread.owner.uid = Uid{1000};
    ledger.advance({.threads = {as_user, as_root}});
    CHECK(time_by_pid(Listing(ledger, {.viewer = Uid{1000}}, std::nullopt).totals()) == Times{{1, 5}});
    CHECK(time_by_pid(Listing(ledger, {.viewer = Uid{1001}}, std::nullopt).totals()).empty());
    CHECK(time_by_pid(Listing(ledger, {}, std::nullopt).totals()) == Times{{1, 105}});
}
