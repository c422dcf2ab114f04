#include "collector/collector.hpp"

#include <algorithm>
#include <ctime>
#include <thread>

#include "base/error.hpp"

namespace cpc {
namespace {

static_assert(CPC_MAX_EVENTS == max_events && CPC_FIRST_EVENT == builtin_columns &&
              CPC_CPU_TIME == cpu_time_column && CPC_SWITCHES == switches_column &&
              CPC_MIGRATIONS == migrations_column);

Layout layout_of(const std::vector<EventSpec>& events) {
    Layout layout(builtin_names.begin(), builtin_names.end());
    for (const EventSpec& event : events) {
        layout.push_back(event.name);
    }
    return layout;
}

/// An event that no CPU can count has a column in the layout, but costs the hook nothing.
ColumnMap columns_of(const std::vector<EventSpec>& events) {
    ColumnMap columns = {cpu_time_column, switches_column, migrations_column};
    for (std::size_t event = 0; event < events.size(); ++event) {
        if (events[event].absent.empty()) {
            columns.push_back(builtin_columns + event);
        }
    }
    return columns;
}

HookShape shape_of(const std::vector<EventSpec>& events, std::uint32_t slots) {
    HookShape shape{.slots = slots};
    for (const EventSpec& event : events) {
        if (event.absent.empty()) {
            shape.shared_events |= static_cast<std::uint32_t>(event.hardware) << shape.events++;
        }
    }
    return shape;
}

Snapshot empty_snapshot() {
    timespec uptime{};
    clock_gettime(CLOCK_BOOTTIME, &uptime);
    return {.time = std::chrono::system_clock::now(),
            .uptime = std::chrono::seconds(uptime.tv_sec) + Duration(uptime.tv_nsec)};
}

}  // namespace

Collector::Collector(const CollectorOptions& options)
    : max_threads_(options.max_threads),
      events_(choose_events(options.events)),
      layout_(layout_of(events_)),
      columns_(columns_of(events_)),
      hook_(shape_of(events_, max_threads_)),
      threads_(hook_, columns_) {
    for (std::uint32_t number = 0, count = Hook::possible_cpus(); number < count; ++number) {
        open_counters(cores_.emplace_back(Core{.cpu = Cpu{number}}));
    }
    set_doorbell();
    origin_ = empty_snapshot();
    for (const Core& core : cores_) {
        flush(core.cpu, epoch_);
    }
}

std::string Collector::boot_id() const {
    auto id = read_text("/proc/sys/kernel/random/boot_id");
    if (!id) {
        throw Error::from_errno("read the boot id", "Mount /proc, with its sys folder.");
    }
    return *id;
}

void Collector::open_counters(Core& core) {
    std::uint32_t in_hook = 0;
    for (const EventSpec& event : events_) {
        const Counter& counter = core.counters.emplace_back(open_counter(event, core.cpu));
        if (counter.fd) {
            hook_.set_counter(core.cpu, in_hook, counter.fd.get());
            hook_.cpu(core.cpu).wanted |= 1U << in_hook;
        }
        in_hook += event.absent.empty() ? 1 : 0;
    }
}

bool Collector::flush(Cpu cpu, std::uint64_t epoch) {
    cpc_cpu& state = hook_.cpu(cpu);
    const bool was_counting = state.counting != 0;
    if (!hook_.flush(cpu, epoch)) {
        // Offline. Until a flush reaches it again the hook counts nothing there, so that the time away is
        // charged to nobody.
        state.counting = 0;
        state.epoch = epoch;
        if (was_counting) {
            // A CPU makes its last switch just after it is marked offline.
            std::this_thread::sleep_for(std::chrono::milliseconds(1));
            state.at_cut = state.sums;
        }
    }
    return was_counting;
}

Snapshot Collector::cut() {
    Snapshot snapshot = empty_snapshot();
    const std::uint64_t ending = epoch_++;
    std::vector<const Core*> counted;
    for (const Core& core : cores_) {
        if (flush(core.cpu, epoch_)) {
            counted.push_back(&core);
        }
    }
    for (const Core* core : counted) {
        snapshot.cores.push_back(read_core(*core));
    }
    snapshot.threads = threads_.read(ending, snapshot.time - snapshot.uptime);
    for (const ThreadReading& reading : snapshot.threads) {
        if (reading.final) {
            hook_.release(reading.slot);
        }
    }
    set_doorbell();
    return snapshot;
}

CoreReading Collector::read_core(const Core& core) const {
    const cpc_core_sums& sums = hook_.cpu(core.cpu).at_cut;
    CoreReading reading{.cpu = core.cpu};
    for (std::size_t event = 0; event < events_.size(); ++event) {
        const std::string& reason = core.counters[event].reason;
        reading.missed_ns.at(builtin_columns + event) = sums.total[CPC_CPU_TIME];
        reading.hindrances.at(builtin_columns + event).reason =
            reason.empty() ? "it has lost its counter" : reason;
    }
    for (std::size_t in_hook = 0; in_hook < columns_.size(); ++in_hook) {
        const std::size_t column = columns_[in_hook];
        reading.total.at(column) = sums.total[in_hook];
        reading.idle.at(column) = sums.idle[in_hook];
        reading.unattributed.at(column) = sums.unattributed[in_hook];
        if (in_hook >= builtin_columns) {
            reading.estimated_ns.at(column) = sums.estimated_ns[in_hook - builtin_columns];
            reading.missed_ns.at(column) = sums.missed_ns[in_hook - builtin_columns];
        }
    }
    return reading;
}

void Collector::set_doorbell() {
    // Early enough that the rest of the free slots outlast a busy daemon's delay, and never so late that
    // one cut has a long job.
    constexpr std::size_t most = 4096;
    hook_.ring_after(std::clamp<std::size_t>((max_threads_ - threads_.open_records()) / 8, 1, most));
}

}  // namespace cpc
