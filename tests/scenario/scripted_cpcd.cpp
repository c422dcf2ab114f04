// cpcd with a script in place of the kernel: each line of standard input is a snapshot, in JSON.
// machine.py writes them. The environment's SCRIPT_ variables describe the machine.
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <bit>
#include <cstdio>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "base/file.hpp"
#include "base/text.hpp"
#include "daemon.hpp"
#include "model/layout.hpp"

namespace cpc {
namespace {

using Json = nlohmann::json;

Readings readings_of(const Json& values) {
    Readings readings{};
    std::copy(values.begin(), values.end(), readings.begin());
    return readings;
}

WallTime time_of(const Json& nanoseconds) {
    return WallTime(Duration(nanoseconds.get<std::int64_t>()));
}

CoreReading core_of(const Json& core) {
    CoreReading reading{.cpu = core["cpu"],
                        .total = readings_of(core["total"]),
                        .idle = readings_of(core["idle"]),
                        .unattributed = readings_of(core["unattributed"]),
                        .estimated_ns = readings_of(core["estimated_ns"]),
                        .missed_ns = readings_of(core["missed_ns"]),
                        .guest_ns = readings_of(core["guest_ns"])};
    for (std::size_t column = 0; column < core["reasons"].size(); ++column) {
        reading.not_counting.at(column) = {.paused = core["reasons"][column] == "paused",
                                           .reason = core["reasons"][column]};
    }
    return reading;
}

class ScriptedSource : public SnapshotSource {
public:
    explicit ScriptedSource(const Config& config) : layout_(builtin_layout()) {
        for (const std::string& event : config.events.value()) {
            layout_.push_back(event);
        }
        for (const std::string& event : split(secure_getenv("SCRIPT_CHARGED"), ',')) {
            layout_.push_back(charged_name(event));
        }
        origin_.time = last_.time = WallTime(Duration(std::stoll(secure_getenv("SCRIPT_TIME_NS"))));
    }

    const Layout& layout() const override { return layout_; }
    std::string boot_id() const override { return secure_getenv("SCRIPT_BOOT"); }
    const Snapshot& origin() const override { return origin_; }
    int doorbell() const override { return silent_.get(); }
    KeptState* kept() override { return nullptr; }
    bool maintain() override { return false; }
    void set_paused(bool /*paused*/) override {}
    const std::vector<CpuInfo>& topology() const override { return topology_; }
    HookHealth health() const override {
        const std::uint64_t timed = std::stoull(secure_getenv("SCRIPT_TIMED_SWITCHES"));
        return {timed * std::stoull(secure_getenv("SCRIPT_SWITCH_NS")), timed};
    }
    const Meanings& meanings() const override { return meanings_; }

    Snapshot cut() override {
        Snapshot snapshot = last_;
        if (const std::string line = waiting_line(); !line.empty()) {
            const Json json = Json::parse(line);
            snapshot.time = last_.time = time_of(json["time_ns"]);
            snapshot.uptime = last_.uptime = Duration(json["uptime_ns"].get<std::int64_t>());
            for (const Json& core : json["cores"]) {
                snapshot.cores.push_back(core_of(core));
            }
            for (const Json& thread : json["threads"]) {
                snapshot.threads.push_back(thread_of(thread));
            }
            for (const Json& removed : json["removed_cgroups"]) {
                snapshot.removed_cgroups.push_back({removed["id"], path_of(removed)});
            }
        }
        return snapshot;
    }

private:
    /// The script waits for each line to be taken before it writes the next, so no read passes a newline.
    static std::string waiting_line() {
        std::string line;
        pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
        std::array<char, 65536> block{};
        for (ssize_t got = poll(&input, 1, 0); got > 0 && !line.ends_with('\n');) {
            got = read(STDIN_FILENO, block.data(), block.size());
            line.append(block.data(), std::max<ssize_t>(got, 0));
        }
        return line;
    }

    static CgroupPath path_of(const Json& object) {
        return std::make_shared<const std::string>(from_hex(object["cgroup_hex"].get<std::string>()).value());
    }

    static ThreadReading thread_of(const Json& thread) {
        return {
            .slot = thread["slot"],
            .sequence = thread["sequence"],
            .final = thread["final"],
            .thread = {.key = thread["key"],
                       .process = thread["process"],
                       .parent = thread["parent"],
                       .tid = thread["tid"],
                       .pid = thread["pid"],
                       .leader = thread["tid"] == thread["pid"],
                       .threaded_cgroup = thread["threaded"],
                       .name = from_hex(thread["name_hex"].get<std::string>()).value(),
                       .owner = {thread["uid"], thread["restricted"]},
                       .cgroup = path_of(thread),
                       .cpu = thread["cpu"].get<Cpu>(),
                       .started = time_of(thread["started_ns"]),
                       .ended = thread["ended_ns"].is_null() ? std::nullopt
                                                             : std::optional(time_of(thread["ended_ns"]))},
            .counts = readings_of(thread["counts"]),
            .cgroup_id = thread["cgroup_id"],
            .partial = thread["partial"],
            .waits = waits_of(thread["waits"])};
    }

    /// Each wait has a length, a cause, and for a neighbour its holder.
    static SharedWaits waits_of(const Json& list) {
        Waits sum;
        for (const Json& wait : list) {
            const std::uint64_t ns = wait["ns"];
            Waits one = {.own_ns = wait["cause"] == "own" ? ns : 0,
                         .throttled_ns = wait["cause"] == "throttled" ? ns : 0};
            if (const Json& holder = wait["cause"]; holder.is_object()) {
                one.neighbour_ns = ns;
                one.blames = {{{.owner = {holder["uid"], holder["restricted"]},
                                .cgroup = path_of(holder),
                                .command = from_hex(holder["name_hex"].get<std::string>()).value()},
                               ns}};
            }
            if (ns >= shortest_counted_wait_ns) {
                one.longest_ns = ns;
                one.counts.at(
                    std::min<std::size_t>(std::bit_width(ns / shortest_counted_wait_ns), wait_buckets) - 1) =
                    1;
            }
            sum += one;
        }
        return list.empty() ? nullptr : std::make_shared<const Waits>(sum);
    }

    Layout layout_;
    Meanings meanings_ = {"Scripted", {{"cache-misses", secure_getenv("SCRIPT_BOOT")}}};
    std::vector<CpuInfo> topology_ = read_topology(secure_getenv("SCRIPT_SYSFS"));
    Snapshot origin_;
    Snapshot last_;
    Descriptor silent_{eventfd(0, EFD_CLOEXEC)};
};

}  // namespace
}  // namespace cpc

int main(int argc, char** argv) {
    return cpc::run_daemon(argc, argv, [](const cpc::Config& config, cpc::BpfPins*) {
        return std::make_unique<cpc::ScriptedSource>(config);
    });
}
