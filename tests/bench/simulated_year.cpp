// Usage: simulated-year [cpcd's flags]
//
// Feeds a year of a made-up host through the real ledger and store, and prints measurements as JSON.
// docs/performance.md says how time is compressed.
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

const Layout events = {"cpu-time",     "context-switches", "migrations",      "cycles",
                       "instructions", "cache-misses",     "cache-references"};
constexpr WallTime new_year(1'798'761'600s);
constexpr std::uint32_t cores = 64;
constexpr std::uint32_t threads = 2000;
constexpr std::uint32_t active = 300;
constexpr std::uint32_t short_processes = 200;
constexpr std::uint32_t users = 20;

/// 200 processes of 10 threads, in 50 cgroups; the short processes have 40 commands.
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
        snapshot.cores = cores_;
        return snapshot;
    }

    /// By user, cgroup or CPU, as `by` says: what history must answer.
    std::map<std::string, std::map<std::string, std::vector<Count>>> expected;

private:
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
        const Readings gain = {ns, ns / 100'000, ns / 5'000'000, ns * 3, ns * 4, ns / 200, ns / 20};
        for (std::size_t column = 0; column < events.size(); ++column) {
            first[column] += gain[column];
            second[column] += gain[column];
        }
        return gain;
    }

    const ThreadReading& charge(ThreadReading& reading, std::uint64_t most_ns) {
        const ThreadInfo& thread = reading.thread;
        const Readings gain = work(1 + random_() % most_ns, reading.counts, cores_[raw(*thread.cpu)].total);
        for (auto* sum :
             {&expected["user"][std::to_string(raw(thread.owner.uid))], &expected["cgroup"][*thread.cgroup],
              &expected["core"][std::to_string(raw(*thread.cpu))]}) {
            sum->resize(events.size());
            std::transform(sum->begin(), sum->end(), gain.begin(), sum->begin(), std::plus());
        }
        return reading;
    }

    std::mt19937_64 random_{1};
    std::uint64_t keys_ = 0;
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

Answer history(Store& store, const Grouping& by, const HistoryPeriod& period = {}) {
    auto done = std::make_shared<std::promise<std::variant<Answer, Error>>>();
    auto outcome = done->get_future();
    store.history({{.by = by, .period = period}},
                  [done](auto answer) { done->set_value(std::move(answer)); });
    return std::get<Answer>(outcome.get());
}

std::uint64_t resident_bytes() {
    std::uint64_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages >> pages;
    return pages * sysconf(_SC_PAGESIZE);
}

void run(const Config& config) {
    Store store({config.state_dir, events, "boot", config.max_disk_bytes, config.retention});
    Ledger ledger(events, new_year, {});
    Host host;
    JsonWriter json;
    std::uint64_t peak_bytes = 0;
    json.begin_object().key("resident_bytes").begin_array();
    for (const auto& [length, count] :
         {std::pair<Duration, int>{12h, 2 * 329}, {1h, 24 * 35}, {1min, 60 * 22}, {10s, 360 * 2}}) {
        for (int done = 0; done < count; ++done) {
            append(store, ledger.advance(host.run(length)).interval);
            peak_bytes = std::max(peak_bytes, store.status().bytes);
        }
        json.count(resident_bytes());
    }
    json.end_array().key("peak_bytes").count(peak_bytes);

    std::size_t wrong = 0;
    for (const auto& [by, sums] : host.expected) {
        std::map<std::string, std::vector<Count>> got;
        const Grouping grouping(by);
        for (const Row& row : history(store, grouping).rows) {
            got[text_of(grouping.keys[0]->key.read(row.work)).value_or("")] = row.counts.values;
        }
        wrong += got != sums ? 1 : 0;
    }
    json.key("wrong_groupings").count(wrong).key("days").integer(history(store, "user").elapsed / 24h);
    for (const auto& [key, by, step] :
         {std::tuple<const char*, Grouping, std::optional<Duration>>{"by user", "user", {}},
          {"by user, in days", "user", 24h},
          {"by cgroup, in days", "cgroup", 24h}}) {
        json.key(key).begin_array();
        for (int round = 0; round < 11; ++round) {
            const auto start = std::chrono::steady_clock::now();
            history(store, by, {.step = step});
            json.integer((std::chrono::steady_clock::now() - start).count());
        }
        json.end_array();
    }
    std::cout << json.end_object().take() << '\n';
}

}  // namespace
}  // namespace cpc

int main(int argc, char** argv) {
    cpc::run(cpc::read_config(argc, argv).value());
}
