// Usage: simulated-year [cpcd's flags]
//
// Feeds a year of a made-up host through the real ledger and store, and prints measurements as JSON.
// docs/performance.md says how time is compressed.
#include <fmt/core.h>
#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>
#include <future>
#include <iostream>
#include <random>
#include <thread>

#include "config/config.hpp"
#include "ledger/ledger.hpp"
#include "store/store.hpp"
#include "wire/json_writer.hpp"

namespace cpc {
namespace {

using namespace std::chrono_literals;

const Layout events = {"cpu-time",       "context-switches", "migrations",       "wait-time",
                       "interrupt-time", "steal-time",       "system-time",      "cycles",
                       "instructions",   "cache-misses",     "cache-references", "charged:cpu-time",
                       "charged:cycles"};
constexpr WallTime new_year(1'798'790'400s);  // in Los Angeles, where bench_year.py runs this
constexpr std::uint32_t cores = 64;
constexpr std::uint32_t threads = 2000;
constexpr std::uint32_t active = 300;
constexpr std::uint32_t short_processes = 200;
constexpr std::uint32_t users = 20;
constexpr std::int64_t containers_a_day = 20'000;

using SumsByKey = std::map<std::string, std::vector<Count>>;
/// By user, static cgroup or CPU.
using Bills = std::map<std::string, SumsByKey>;

/// Counted from January, in local time.
int month_ending_at(WallTime end) {
    const std::time_t seconds = std::chrono::system_clock::to_time_t(end - 1s);
    std::tm local{};
    localtime_r(&seconds, &local);
    return local.tm_mon;
}

WallTime start_of_month(int month) {
    std::tm local = {.tm_mday = 1, .tm_mon = month, .tm_year = 127, .tm_isdst = -1};
    return std::chrono::system_clock::from_time_t(std::mktime(&local));
}

/// A service's cgroup, or else the top level above a container.
std::string static_part(const std::string& cgroup) {
    return cgroup.ends_with(".service") ? cgroup : cgroup.substr(0, cgroup.find('/', 1));
}

/// 200 processes of 10 threads, in 50 cgroups; the short processes have 40 commands. Each container
/// has a new cgroup, half of them in a new pod and half beside the services.
class Host {
public:
    Host() {
        for (std::uint32_t index = 0; index < 50; ++index) {
            cgroups_.push_back(
                std::make_shared<const std::string>("/system.slice/" + std::to_string(index) + ".service"));
        }
        for (std::uint32_t cpu = 0; cpu < cores; ++cpu) {
            cores_.push_back({.cpu = Cpu{cpu}});
        }
        for (std::uint32_t slot = 0; slot < threads; ++slot) {
            threads_.push_back(
                spawn(slot, slot + 1 - slot % 10, slot / 10 % 50, "service-" + std::to_string(slot / 10)));
        }
    }

    Snapshot run(Duration length) {
        uptime_ += length;
        Snapshot snapshot{.time = new_year + uptime_, .uptime = uptime_};
        const auto ns = static_cast<std::uint64_t>(length.count());
        month_ = &expected.at(month_ending_at(snapshot.time));
        for (CoreReading& core : cores_) {
            work(ns / 2, core.total, core.idle);
        }
        // Each snapshot has another run of threads, so that every one of them is active at times.
        const std::size_t first = random_() % threads;
        for (std::size_t index = 0; index < active; ++index) {
            snapshot.threads.push_back(charge(threads_[(first + index * 7) % threads], ns / 8));
        }
        for (std::uint32_t index = 0; index < short_processes; ++index) {
            const std::size_t command = random_() % 40;
            ThreadReading brief =
                spawn(threads + index, keys_ + 1, command, "job-" + std::to_string(command));
            brief.final = true;
            brief.thread.ended = snapshot.time;
            snapshot.threads.push_back(charge(brief, ns / 1000));
        }
        for (; containers_ < uptime_ / 1s * containers_a_day / 86400; ++containers_) {
            run_container(snapshot);
        }
        snapshot.cores = cores_;
        return snapshot;
    }

    /// What history must answer for each month.
    std::array<Bills, 12> expected;

private:
    void run_container(Snapshot& snapshot) {
        const std::size_t command = random_() % 40;
        ThreadReading job =
            spawn(threads + short_processes, keys_ + 1, command, "job-" + std::to_string(command));
        const std::string id =
            fmt::format("{:016x}{:016x}{:016x}{:016x}", random_(), random_(), random_(), random_());
        const std::string pod =
            fmt::format("/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod{:016x}{:016x}.slice",
                        random_(), random_());
        const bool in_pod = containers_ % 2 == 0;
        job.thread.cgroup = std::make_shared<const std::string>(
            in_pod ? pod + "/cri-containerd-" + id + ".scope" : "/system.slice/docker-" + id + ".scope");
        job.cgroup_id = keys_;
        job.final = true;
        job.thread.ended = snapshot.time;
        snapshot.threads.push_back(charge(job, 5'000'000'000));
        snapshot.removed_cgroups.push_back({keys_, job.thread.cgroup});
        if (in_pod) {
            snapshot.removed_cgroups.push_back({keys_, std::make_shared<const std::string>(pod)});
        }
    }

    ThreadReading spawn(std::uint32_t slot, std::uint64_t process, std::size_t cgroup,
                        const std::string& name) {
        const std::uint64_t key = ++keys_;
        return {.slot = slot,
                .thread = {.key = ThreadKey{key},
                           .process = ProcessKey{process},
                           .tid = static_cast<Tid>(key),
                           .pid = static_cast<Pid>(process),
                           .leader = key == process,
                           .name = name,
                           .owner = {static_cast<Uid>(1000 + cgroup % users)},
                           .cgroup = cgroups_[cgroup],
                           .cpu = static_cast<Cpu>(key % cores),
                           .started = new_year + uptime_}};
    }

    Readings work(std::uint64_t ns, Readings& first, Readings& second) {
        const Readings gain = {ns,     ns / 100'000, ns / 5'000'000, ns / 10, ns / 200,   ns / 100, ns / 5,
                               ns * 3, ns * 4,       ns / 200,       ns / 20, ns * 2 / 3, ns * 2};
        for (std::size_t column = 0; column < events.size(); ++column) {
            first[column] += gain[column];
            second[column] += gain[column];
        }
        return gain;
    }

    const ThreadReading& charge(ThreadReading& reading, std::uint64_t most_ns) {
        const ThreadInfo& thread = reading.thread;
        const Readings gain = work(1 + random_() % most_ns, reading.counts, cores_[raw(*thread.cpu)].total);
        Bills& bills = *month_;
        for (auto* sum : {&bills["user"][std::to_string(raw(thread.owner.uid))],
                          &bills["cgroup"][static_part(*thread.cgroup)],
                          &bills["core"][std::to_string(raw(*thread.cpu))]}) {
            sum->resize(events.size());
            std::transform(sum->begin(), sum->end(), gain.begin(), sum->begin(), std::plus());
        }
        return reading;
    }

    std::mt19937_64 random_{1};
    std::uint64_t keys_ = 0;
    std::int64_t containers_ = 0;
    Bills* month_ = nullptr;
    Duration uptime_{};
    std::vector<CgroupPath> cgroups_;
    std::vector<CoreReading> cores_;
    std::vector<ThreadReading> threads_;
};

void append(Store& store, Interval interval) {
    auto done = std::make_shared<std::promise<std::optional<Error>>>();
    auto outcome = done->get_future();
    store.append(std::make_shared<Interval>(std::move(interval)),
                 [done](auto failure) { done->set_value(std::move(failure)); });
    if (const auto failure = outcome.get()) {
        throw Error(*failure);
    }
    // As it would long before the next tick.
    while (store.status().pruning) {
        std::this_thread::sleep_for(200us);
    }
}

Answer history(Store& store, const Query& query) {
    auto done = std::make_shared<std::promise<std::variant<Answer, Error>>>();
    auto outcome = done->get_future();
    store.history({query}, [done](auto answer) { done->set_value(std::move(answer)); });
    return std::get<Answer>(outcome.get());
}

HistoryPeriod period_of(int month) {
    return {start_of_month(month), start_of_month(month + 1)};
}

Bills bills_of(Store& store, int month) {
    Bills bills;
    const auto add = [&](const std::string& by, Query query) {
        query.by = Grouping(by);
        query.period = period_of(month);
        const KeyColumn key = key_columns(query, Origin::history).front();
        for (const Row& row : history(store, query).rows) {
            std::vector<Count>& sum = bills[by][text_of(key.value(row.work)).value_or("")] = {};
            for (std::size_t column = 0; column < row.counts.values.size(); ++column) {
                sum.push_back(row.counts[column]);
            }
        }
    };
    add("user", {});
    add("core", {});
    add("cgroup", {.depth = 1});
    add("cgroup", {.where = {{"cgroup", {"*.service"}}}});
    // Take the services out of their slice.
    SumsByKey& cgroups = bills["cgroup"];
    std::vector<Count>& slice = cgroups["/system.slice"];
    for (const auto& [path, sum] : cgroups) {
        if (path.ends_with(".service")) {
            std::transform(slice.begin(), slice.end(), sum.begin(), slice.begin(), std::minus());
        }
    }
    return bills;
}

std::uint64_t resident_bytes() {
    std::uint64_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages >> pages;
    return pages * sysconf(_SC_PAGESIZE);
}

std::uint64_t peak_resident_bytes() {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return static_cast<std::uint64_t>(usage.ru_maxrss) * 1024;
}

void run(const Config& config) {
    Store store({config.state_dir, events, "boot", config.max_disk_bytes, config.retention});
    Ledger ledger(events, new_year, {});
    ledger.restore({});
    Host host;
    JsonWriter json;
    std::uint64_t peak_bytes = 0;
    int closed = 0;
    std::size_t wrong_when_closed = 0;
    json.begin_object().key("resident_bytes").begin_array();
    for (const auto& [length, count] :
         {std::pair<Duration, int>{4h, 6 * 329}, {1h, 24 * 35}, {1min, 60 * 22}, {10s, 360 * 2}}) {
        for (int done = 0; done < count; ++done) {
            Interval interval = ledger.advance(host.run(length)).interval;
            interval.checkpoint = ledger.take_checkpoint(1, false);
            append(store, std::move(interval));
            peak_bytes = std::max(peak_bytes, store.status().bytes);
            if (ledger.overall().end >= start_of_month(closed + 1)) {
                wrong_when_closed += bills_of(store, closed) != host.expected.at(closed) ? 1 : 0;
                ++closed;
            }
        }
        json.count(resident_bytes());
    }
    json.end_array().key("peak_bytes").count(peak_bytes).key("bytes").count(store.status().bytes);

    std::size_t wrong_at_end = 0;
    for (int month = 0; month < closed; ++month) {
        wrong_at_end += bills_of(store, month) != host.expected.at(month) ? 1 : 0;
    }
    json.key("months").integer(closed).key("wrong_when_closed").count(wrong_when_closed);
    json.key("wrong_at_end").count(wrong_at_end).key("peak_resident_bytes").count(peak_resident_bytes());
    for (const auto& [key, query] :
         {std::pair<const char*, Query>{"the year by user", {.by = "user"}},
          {"the year by user, in days", {.by = "user", .period = {.step = 24h}}},
          {"June by cgroup at depth 2", {.by = "cgroup", .depth = 2, .period = period_of(5)}},
          {"the last month by cgroup at depth 2", {.by = "cgroup", .depth = 2, .period = period_of(11)}}}) {
        json.key(key).begin_array();
        for (int round = 0; round < 11; ++round) {
            const auto start = std::chrono::steady_clock::now();
            history(store, query);
            json.integer((std::chrono::steady_clock::now() - start).count());
        }
        json.end_array();
    }
    std::cout << json.end_object().take() << '\n';
}

}  // namespace
}  // namespace cpc

int main(int argc, char** argv) {
    mallopt(M_ARENA_MAX, 1);  // NOLINT(concurrency-mt-unsafe): as cpcd does
    cpc::run(cpc::read_config(argc, argv).value());
}
