// Seeded histories of a hostile tenant beside a quiet one, through the ledger and a store with a small cap.
#include <catch2/catch.hpp>
#include <random>

#include "ledger/listing.hpp"
#include "scratch_store.hpp"

namespace cpc::test {
namespace {

using TimeByKey = std::map<std::string, Count>;

class SharedHost : public ScratchStore {
public:
    static constexpr Uid quiet{1000};
    static constexpr Uid hostile{2000};

    explicit SharedHost(unsigned seed) : chance_(seed) {
        cap = (2 + seed % 3) << 20;
        restart_daemon();
    }

    void step() {
        for (const char* command : {"payroll", "ledger", "backup"}) {
            const std::string cgroup = chance_() % 2 == 0 ? "/quiet/db.service" : "/shared/quiet.service";
            const std::uint64_t time_ns = 1 + chance_() % 1000;
            run(quiet, cgroup, 1, command, time_ns);
            for (auto* sums : {&stored_truth_, &live_truth_}) {
                (*sums)["user"][std::to_string(raw(quiet))] += time_ns;
                (*sums)["cgroup"][cgroup] += time_ns;
                (*sums)["command"][command] += time_ns;
            }
        }
        attack();
        constexpr std::array<Duration, 4> lengths = {10s, 10s, 10min, 9h};
        next_.uptime = uptime_ += lengths.at(chance_() % lengths.size());
        next_.time = morning + uptime_;
        next_.cores = {core_};
        Interval interval = ledger_->advance(std::exchange(next_, {})).interval;
        interval.checkpoint = ledger_->take_checkpoint(1, store->status().wants_whole_checkpoint);
        append(std::move(interval));
        settle();
        if (chance_() % 8 == 0) {
            restart_daemon();
        }
    }

    void check() {
        REQUIRE(bytes() <= cap);
        for (const auto& [by, sums] : stored_truth_) {
            CAPTURE(by);
            const Query query = {.by = Grouping(by), .uid = quiet};
            REQUIRE(time_by_key(query, history(query)) == sums);
            REQUIRE(time_by_key(query, Listing(*ledger_, {query}, std::nullopt).totals()) == live_truth_[by]);
        }
        REQUIRE(history({.by = "user", .uid = hostile}).rows.at(0).counts[0] == hostile_ns_);
    }

private:
    static TimeByKey time_by_key(const Query& query, const Answer& answer) {
        TimeByKey sums;
        for (const Row& row : answer.rows) {
            sums[cpc::text_of(query.by.keys[0]->key.read(row.work)).value_or("")] =
                row.counts[cpu_time_column];
        }
        return sums;
    }

    void run(Uid user, const std::string& cgroup, std::uint64_t cgroup_id, const std::string& command,
             std::uint64_t time_ns) {
        ThreadInfo thread = task(++tasks_, command, raw(user), cgroup);
        thread.leader = true;
        thread.ended = morning + uptime_;
        core_.total[cpu_time_column] += time_ns;
        next_.threads.push_back(
            {.final = true, .thread = thread, .counts = {time_ns}, .cgroup_id = cgroup_id});
    }

    /// Each of these processes is busier than any of the quiet tenant's.
    void attack() {
        const bool new_names = chance_() % 2 == 0;
        const bool new_cgroups = chance_() % 2 == 0;
        const bool removes = chance_() % 4 != 0;
        std::string parent = chance_() % 2 == 0 ? "/shared" : "/hostile";
        const std::size_t depth = chance_() % 3 == 0 ? chance_() % 1000 : 0;
        for (std::size_t level = 0; level < depth; ++level) {
            parent += "/down";
            run(hostile, parent, 1, "chain", 1000);
            hostile_ns_ += 1000;
        }
        for (std::size_t count = 1 + chance_() % 3000 / (1 + depth / 100); count > 0; --count) {
            const std::string name = std::to_string(chance_()) + static_cast<char>('g' + chance_() % 20);
            const std::string cgroup = parent + "/" + (new_cgroups ? name : "job");
            const std::uint64_t time_ns = 1000 + chance_() % 100'000;
            run(hostile, cgroup, tasks_, new_names ? name : "payroll", time_ns);
            hostile_ns_ += time_ns;
            if (new_cgroups && removes && depth < 800) {
                next_.removed_cgroups.push_back(
                    {next_.threads.back().cgroup_id, next_.threads.back().thread.cgroup});
            }
        }
    }

    /// As in the daemon, counting begins from zero if the checkpoint did not fit.
    void restart_daemon() {
        restart();
        Checkpoint booked = store->take_checkpoint();
        if (!Ledger::bookmark_of(booked)) {
            booked = {};
            core_ = {};
            live_truth_.clear();
        }
        ledger_.emplace(usual, morning + uptime_, uptime_);
        ledger_->restore(booked);
    }

    std::mt19937 chance_;
    std::optional<Ledger> ledger_;
    Snapshot next_;
    CoreReading core_;
    Duration uptime_{};
    int tasks_ = 0;
    Count hostile_ns_ = 0;
    std::map<std::string, TimeByKey> stored_truth_;
    std::map<std::string, TimeByKey> live_truth_;
};

}  // namespace

TEST_CASE("a hostile tenant never changes a quiet one's totals by user, cgroup or command", "[bulk]") {
    const unsigned seed = GENERATE(range(1U, 4U));
    CAPTURE(seed);
    SharedHost host(seed);
    for (int step = 0; step < 80; ++step) {
        CAPTURE(step);
        host.step();
        host.check();
    }
    CHECK(host.history({"process"}).rows.size() < 20'000);
}

}  // namespace cpc::test
