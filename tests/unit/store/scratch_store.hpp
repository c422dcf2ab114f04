#pragma once

#include <algorithm>
#include <cstdlib>
#include <future>
#include <thread>

#include "store/store.hpp"

namespace cpc::test {

using namespace std::chrono_literals;

inline constexpr WallTime morning(1'796'112'000s);  // 2026-12-01 08:00 UTC
inline constexpr Count second = 1'000'000'000;
inline const Layout usual = {"cpu-time", "context-switches", "migrations", "page-faults"};

/// Four counted columns, of which the first and the last are given.
inline Counts counted(Count cpu_ns, Count last = 0) {
    return {{cpu_ns, 0, 0, last}, {.counted = 0b1111}};
}

/// The only thread of process `key`, whose pid is 700 more.
inline ThreadInfo task(int key, const std::string& name, std::uint32_t uid = 1000,
                       const std::string& cgroup = "/") {
    return {.key = ThreadKey(key),
            .process = ProcessKey(key),
            .tid = Tid(700 + key),
            .pid = Pid(700 + key),
            .name = name,
            .owner = {Uid(uid)},
            .cgroup = std::make_shared<const std::string>(cgroup)};
}

/// Ten seconds in which CPU 0 ran `usage` and was otherwise idle.
inline Interval ten_seconds(Duration offset, const std::vector<Usage>& usage = {}) {
    Interval interval{.start = morning + offset, .end = morning + offset + 10s, .elapsed = 10s};
    CoreUsage& core = interval.cores[Cpu{0}];
    for (const Usage& gain : usage) {
        interval.add(gain);
        core.total += gain.counts;
    }
    core.idle = counted(10 * second - core.total[0]);
    core.total += core.idle;
    core.quality.assign(usual.size(), {.measured_ns = 10 * second});
    return interval;
}

inline bool mentions(const std::vector<std::string>& sentences, const std::string& words) {
    return std::any_of(sentences.begin(), sentences.end(),
                       [&](const std::string& text) { return text.find(words) != std::string::npos; });
}

/// An answer with its question.
struct Asked : Answer {
    Query query;
};

/// A row's field, as the daemon would send it.
inline std::optional<std::string> field_text(const Query& query, const Row& row, std::string_view name) {
    for (const KeyColumn& column : key_columns(query, Origin::live)) {
        if (column.field.name == name) {
            return text_of(column.value(row.work));
        }
    }
    return std::nullopt;
}

/// A store in a directory of its own, with calls that wait and throw.
class ScratchStore {
public:
    ScratchStore() {
        std::string pattern = std::filesystem::temp_directory_path() / "cpc-store-XXXXXX";
        if (mkdtemp(pattern.data()) == nullptr) {
            throw Error::from_errno("create " + pattern);
        }
        directory = pattern;
        restart();
    }
    ~ScratchStore() {
        store.reset();
        std::error_code ignored;
        std::filesystem::remove_all(directory, ignored);
    }

    void restart(const Layout& layout = usual, const std::string& boot = "first") {
        store.reset();
        store = std::make_unique<Store>(StoreOptions{directory, layout, boot, cap, retention});
    }

    void append(Interval interval) const {
        auto done = std::make_shared<std::promise<std::optional<Error>>>();
        auto result = done->get_future();
        store->append(std::make_shared<Interval>(std::move(interval)),
                      [done](std::optional<Error> failure) { done->set_value(std::move(failure)); });
        if (const auto failure = result.get()) {
            throw Error(*failure);
        }
    }

    void settle() const {
        while (store->status().pruning) {
            std::this_thread::sleep_for(100us);
        }
    }

    bool warns(const std::string& words) const { return mentions(store->status().warnings, words); }

    /// The size of all the files, by the file system's own account.
    std::uintmax_t bytes() const {
        std::uintmax_t sum = 0;
        for (const auto& entry : std::filesystem::directory_iterator(directory)) {
            sum += entry.file_size();
        }
        return sum;
    }

    Asked history(const Query& query, const HistoryPeriod& period = {}, const QueryLimits& limits = {},
                  std::optional<Uid> viewer = {}) const {
        Selection selection = {query, viewer};
        selection.period = period;
        return {await([&](const Store::Answered& done) { store->history(selection, done, limits); }), query};
    }
    Asked exited(const Query& query, const Answer& live = {},
                 const std::unordered_set<std::uint64_t>& listed = {}, std::optional<Uid> viewer = {}) const {
        return {await([&](const Store::Answered& done) {
                    store->add_exited({query, viewer}, live, listed, done);
                }),
                query};
    }
    Asked history_for(Uid viewer, const Query& query) const { return history(query, {}, {}, viewer); }
    Asked exited_for(Uid viewer, const Query& query) const { return exited(query, {}, {}, viewer); }
    std::string file() const { return directory / "cpc.db"; }

    std::filesystem::path directory;
    /// These take effect at a restart.
    std::uint64_t cap = 0;
    Retention retention;
    std::unique_ptr<Store> store;

private:
    static Answer await(const std::function<void(const Store::Answered&)>& ask) {
        auto done = std::make_shared<std::promise<std::variant<Answer, Error>>>();
        auto future = done->get_future();
        ask([done = std::move(done)](std::variant<Answer, Error> result) {
            done->set_value(std::move(result));
        });
        auto result = future.get();
        if (const auto* failure = std::get_if<Error>(&result)) {
            throw Error(*failure);
        }
        return std::get<Answer>(std::move(result));
    }
};

/// "KEY=CPU-TIME " for each row, sorted. The key is the name, else the uid, else the cgroup.
inline std::string summary(const Asked& answer) {
    std::multimap<std::string, Count> sorted;
    for (const Row& row : answer.rows) {
        const auto field = [&](const char* name) { return field_text(answer.query, row, name); };
        sorted.emplace(field("name").value_or(field("uid").value_or(field("cgroup").value_or(""))),
                       row.counts[0]);
    }
    std::string text;
    for (const auto& [key, cpu_ns] : sorted) {
        text += key + "=" + to_decimal(cpu_ns) + " ";
    }
    return text;
}

}  // namespace cpc::test
