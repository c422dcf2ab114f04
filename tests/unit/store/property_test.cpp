// Random work goes through the real ledger and store. Random queries of it must give exactly the rows that a
// plain sum over the list of slices gives, whether they are answered live, by a stream or from history.
#include <fnmatch.h>

#include <catch2/catch.hpp>
#include <random>

#include "ledger/gains.hpp"
#include "scratch_store.hpp"

using namespace cpc;
using namespace cpc::test;

namespace {

/// A thread's keys, as text. A thread and a process go by their numbers.
using Keys = std::map<std::string, std::string>;
using Totals = std::map<std::string, std::uint64_t>;

class RandomHost {
public:
    explicit RandomHost(unsigned seed) : random_(seed) {}

    std::size_t below(std::size_t end) { return random_() % end; }
    std::string one_of(const std::vector<std::string>& choices) { return choices[below(choices.size())]; }

    /// Starts some processes, runs some threads, and ends some processes.
    Interval advance() {
        for (std::size_t count = 1 + below(12); count > 0; --count) {
            spawn();
        }
        Snapshot snapshot = {.time = now_ += 10s, .uptime = now_ - morning};
        const std::uint64_t doomed = below(4);
        for (ThreadReading& reading : alive_) {
            const std::uint64_t time = below(3) * below(1000);
            reading.counts[0] += time;
            core_.total[0] += time;
            work[raw(reading.thread.tid)].second += time;
            reading.final = raw(reading.thread.process) % 4 == doomed;
            reading.thread.ended = reading.final ? std::optional(now_) : std::nullopt;
        }
        snapshot.cores = {core_};
        snapshot.threads = alive_;
        std::erase_if(alive_, [](const ThreadReading& reading) { return reading.final; });
        return ledger.advance(snapshot).interval;
    }

    Query query() {
        std::string names = one_of({"thread", "process", "user", "cgroup", "command"});
        for (std::size_t more = below(3); more > 0; --more) {
            names += "," + one_of({"process", "user", "cgroup", "command"});
        }
        // Such a small budget makes most limits take several passes.
        Query query = {.by = Grouping(names), .budget = {.rows = 2, .hashes = 8}};
        if (query.by.has("cgroup") && below(2) == 0) {
            query.depth = below(4);
        }
        for (std::size_t count = below(3); count > 0; --count) {
            const std::vector<Condition> choices = {
                {"user", {one_of({"100?", "1001", "*2"}), one_of({"0", "7"})}},
                {"cgroup", {one_of({"/a*", "*/b", "/?/?", "/", "/a/b", "*\\x2d*", "*a*b*"})}},
                {"command", {one_of({"cc*", "make", "?h", "*"})}}};
            query.where.push_back(choices[below(choices.size())]);
        }
        if (below(4) == 0) {
            query.cgroup = one_of({"/a", "/a/b", "/"});
        }
        if (below(2) == 0) {
            query.limit = below(6);
        }
        return query;
    }

    Ledger ledger = {usual, morning, {}};
    /// By tid.
    std::map<int, std::pair<Keys, std::uint64_t>> work;

private:
    void spawn() {
        const std::string command = one_of({"make", "cc1", "cc1plus", "sh"});
        const auto uid = static_cast<std::uint32_t>(std::stoi(one_of({"0", "1001", "1002"})));
        std::string cgroup;
        for (std::size_t level = below(4); level > 0; --level) {
            cgroup += "/" + one_of({"a", "b", "ab", "c\\x2dd"});
        }
        const int first = next_key_;
        for (std::size_t count = 1 + below(3); count > 0; --count) {
            ThreadInfo thread = task(next_key_, command, uid, cgroup.empty() ? "/" : cgroup);
            thread.process = ProcessKey(first);
            thread.pid = Pid(700 + first);
            thread.leader = next_key_ == first;
            work[raw(thread.tid)].first = {{"thread", std::to_string(raw(thread.tid))},
                                           {"process", std::to_string(raw(thread.pid))},
                                           {"user", std::to_string(uid)},
                                           {"cgroup", *thread.cgroup},
                                           {"command", command}};
            alive_.push_back({.slot = static_cast<std::uint32_t>(next_key_++), .thread = thread});
        }
    }

    std::mt19937 random_;
    std::vector<ThreadReading> alive_;
    CoreReading core_;
    WallTime now_ = morning;
    int next_key_ = 1;
};

bool passes(const Query& query, const Keys& keys) {
    const std::string root = query.cgroup == "/" ? "" : query.cgroup.value_or("");
    return (keys.at("cgroup") + "/").starts_with(root + "/") &&
           std::ranges::all_of(query.where, [&](const Condition& condition) {
               return std::ranges::any_of(condition.patterns, [&](const std::string& pattern) {
                   return fnmatch(pattern.c_str(), keys.at(condition.key).c_str(), FNM_NOESCAPE) == 0;
               });
           });
}

std::string cut_to(std::size_t depth, const std::string& path) {
    std::filesystem::path cut = "/";
    for (const auto& level : std::filesystem::path(path).relative_path()) {
        if (depth > 0) {
            cut /= level;
            --depth;
        }
    }
    return cut;
}

/// The CPU time of each combination of keys that has any.
Totals expected_of(const Query& query, const RandomHost& host) {
    Totals totals;
    for (const auto& [tid, thread] : host.work) {
        std::string row;
        for (const SharedDimension& dimension : query.by.keys) {
            const std::string& key = thread.first.at(std::string(dimension->name()));
            row += (dimension->name() == "cgroup" && query.depth ? cut_to(*query.depth, key) : key) + " ";
        }
        if (thread.second != 0 && passes(query, thread.first)) {
            totals[row] += thread.second;
        }
    }
    return totals;
}

std::uint64_t sum_of(const Totals& totals) {
    std::uint64_t sum = 0;
    for (const auto& [key, time] : totals) {
        sum += time;
    }
    return sum;
}

std::uint64_t sum_of(const Answer& answer) {
    Count sum = 0;
    for (const Row& row : answer.rows) {
        sum += row.counts[0];
    }
    return static_cast<std::uint64_t>(sum);
}

void expect_rows(const Query& query, const Answer& answer, Totals expected) {
    CHECK(sum_of(answer) == sum_of(expected));
    std::uint64_t smallest = UINT64_MAX;
    std::size_t listed = 0;
    std::size_t omitted = 0;
    for (const Row& row : answer.rows) {
        omitted += row.omitted;
        if (row.kind == Row::Kind::rest) {
            continue;
        }
        std::string key;
        for (const SharedDimension& dimension : query.by.keys) {
            const auto field = dimension->name() == "command" ? "command" : dimension->fields.front().name;
            key += field_text(query, row, field).value() + " ";
        }
        const auto time = static_cast<std::uint64_t>(row.counts[0]);
        CAPTURE(key);
        REQUIRE(time == std::exchange(expected[key], 0));
        REQUIRE(time <= std::exchange(smallest, time));
        ++listed;
    }
    CHECK(listed == std::min(answer.total_rows, query.limit.value_or(SIZE_MAX)));
    CHECK(listed + omitted == answer.total_rows);
    // The rows that are left out are the smallest.
    CHECK(std::ranges::all_of(
        expected, [&](const auto& left) { return left.second <= (omitted != 0 ? smallest : 0); }));
}

}  // namespace

TEST_CASE_METHOD(ScratchStore, "any keys, depth, filters and limit give the true rows, live and stored") {
    const unsigned seed = GENERATE(range(0U, 6U));
    RandomHost host(seed);
    std::vector<Query> queries;
    std::vector<Gains> streams;
    for (int count = 0; count < 80; ++count) {
        Query& query = queries.emplace_back(host.query());
        query.exited = true;
        query.active = count % 2 == 0;
        streams.emplace_back(Listing(host.ledger, {query}, std::nullopt));
    }
    Interval last;
    for (int cut = 0; cut < 12; ++cut) {
        last = host.advance();
        for (Gains& stream : streams) {
            stream.add(last);
        }
        append(last);
    }

    for (std::size_t index = 0; index < queries.size(); ++index) {
        const Query& query = queries[index];
        CAPTURE(seed, index, query.by.names());
        const Totals expected = expected_of(query, host);
        expect_rows(query, history(query), expected);
        expect_rows(query, streams[index].take(), expected);

        // The last interval is both stored and still in memory, as it is for a moment in the daemon.
        const Listing listing(host.ledger, {query}, std::nullopt);
        const Answer live = listing.totals({&last});
        expect_rows(query, query.by.lists_tasks() ? exited(query, live, listing.task_keys({&last})) : live,
                    expected);

        CHECK(sum_of(history(query, {.step = 30s})) == sum_of(expected));
    }
}

TEST_CASE_METHOD(ScratchStore, "work that has been folded still adds up under any keys, depth and limit") {
    const unsigned seed = GENERATE(range(0U, 4U));
    RandomHost host(seed);
    for (int cut = 0; cut < 12; ++cut) {
        Interval interval = host.advance();
        interval.fold({host.below(4), host.below(8), host.below(12), host.below(16)});
        append(interval);
    }
    std::size_t folded = 0;
    for (int count = 0; count < 80; ++count) {
        Query query = host.query();
        // A user is never folded, so this filter can always tell.
        std::erase_if(query.where, [](const Condition& condition) { return condition.key != "user"; });
        query.cgroup.reset();
        CAPTURE(seed, count, query.by.names());
        const Answer answer = history(query);
        CHECK(sum_of(answer) == sum_of(expected_of(query, host)));
        folded += std::ranges::count(answer.rows, Row::Kind::folded, &Row::kind);
    }
    CHECK(folded > 0);
}

TEST_CASE("a stream holds nothing of threads that have exited, and sums them on request") {
    RandomHost host(1);
    Gains one(Listing(host.ledger, {{.pid = Pid(701), .exited = true}}, std::nullopt));
    Gains summed(Listing(host.ledger,
                         {{.by = "thread,user", .exited = true, .active = true, .sum_exited = true}},
                         std::nullopt));
    for (int cut = 0; cut < 400; ++cut) {
        const Interval interval = host.advance();
        one.add(interval);
        summed.add(interval);
        REQUIRE(one.size() <= host.ledger.threads().size() + 3);
        REQUIRE(summed.size() <= host.ledger.threads().size() + 3);
    }
    const Answer answer = summed.take();
    CHECK(sum_of(answer) == sum_of(expected_of({.by = "user"}, host)));
    Row all;
    for (const Row& row : answer.rows) {
        all.exited_threads += row.exited_threads;
        all.exited_processes += row.exited_processes;
    }
    CHECK(all.exited_threads == host.work.size() - host.ledger.threads().size());
    std::set<std::string> processes;
    for (const auto& [tid, thread] : host.work) {
        processes.insert(thread.first.at("process"));
    }
    CHECK(all.exited_processes == processes.size() - host.ledger.processes().size());
    CHECK(answer.notes.empty());
}

TEST_CASE("a pattern's ? is one character, and only * and ? are special") {
    for (const auto& [pattern, text] : {std::pair{"caf?", "café"},
                                        {"*", ""},
                                        {"[a]\\x2d", "[a]\\x2d"},
                                        {"a*?c", "a/\nc"},
                                        {"\xff?", "\xff\xfe"}}) {
        CHECK(wildcard_match(pattern, text));
    }
    for (const auto& [pattern, text] :
         {std::pair{"caf??", "café"}, {"?", ""}, {"[a]", "a"}, {"a", "ab"}, {"A", "a"}}) {
        CHECK(!wildcard_match(pattern, text));
    }
}
