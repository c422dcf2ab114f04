#include "collector/thread_reader.hpp"

#include <atomic>

#include "base/clock.hpp"

namespace cpc {
namespace {

std::uint64_t load(const __u64& word) {
    return __atomic_load_n(&word, __ATOMIC_ACQUIRE);
}

}  // namespace

void ThreadReader::note(const Snapshot& snapshot) {
    for (const ThreadReading& reading : snapshot.threads) {
        index_.note(reading);
        if (reading.final) {
            mapped_threads_.unmap_thread(reading.slot);
        }
    }
    continuity();
}

std::optional<LiveReading> ThreadReader::find(std::optional<std::uint32_t> pid_namespace, Tid tid) {
    const auto look = [&] {
        const auto slot = index_.find(pid_namespace, tid);
        return slot ? read(*slot) : std::nullopt;
    };
    // The thread may have moved to its next record during the first look.
    const auto found = look();
    return found ? found : look();
}

LiveThreads::Running ThreadReader::catch_up(std::uint32_t slot) {
    const std::optional<Cpu> cpu = hook_.locate(slot).cpu;
    if (!cpu || load(hook_.record(slot).closed_epoch) != 0) {
        return Running::no;
    }
    const cpc_cpu& state = hook_.cpu(*cpu);
    if (state.counting == 0) {
        return Running::uncounted;
    }
    // If the thread has left that CPU meanwhile, the switch has booked its slice.
    hook_.flush(*cpu, state.epoch);
    return Running::booked;
}

std::optional<LiveReading> ThreadReader::read(std::uint32_t slot) const {
    const cpc_record& record = hook_.record(slot);
    const cpc_identity& identity = record.identity;
    LiveReading reading{
        .slot = slot,
        .opened_epoch = load(record.opened_epoch),
        .thread = ThreadKey{identity.thread},
        .process = ProcessKey{identity.process},
        .tid = static_cast<Tid>(identity.tid),
        .local_namespace = identity.local_namespace,
        .owner = {Uid{record.charge_key.uid}, record.charge_key.restricted != 0},
        .born = identity.from_birth != 0 ? std::optional(Duration(identity.started_boot_ns)) : std::nullopt,
        .incomplete = identity.incomplete != 0};
    reading.sequence = record.sequence;
    const auto even = hook_.set(slot, 0).subspan(1);
    const auto odd = hook_.set(slot, 1).subspan(1);
    for (std::size_t column = 0; column < columns_.size(); ++column) {
        reading.counts.at(columns_[column]) = load(even[column]) + load(odd[column]);
    }
    reading.gaps = identity.gaps;
    reading.part = CPC_PART(reading.sequence, reading.gaps);
    return load(record.closed_epoch) == 0 ? std::optional(reading) : std::nullopt;
}

std::span<const Continuity> ThreadReader::continuity() {
    const std::size_t events = columns_.size() - builtin_columns;
    std::uint32_t measured = ~0U;
    std::array<std::uint64_t, CPC_MAX_EVENTS> unmeasured_ns{};
    for (std::uint32_t number = 0; events != 0 && number < hook_.control().plan.cpus; ++number) {
        const cpc_cpu& cpu = hook_.cpu(Cpu{number});
        measured &= cpu.counting != 0 ? cpu.active : ~0U;
        for (std::size_t event = 0; event < events; ++event) {
            unmeasured_ns.at(event) += cpu.sums.missed_ns[event] + cpu.miscounted_ns[event];
            // An event that has been multiplexed once will be again.
            measured &= cpu.sums.estimated_ns[event] != 0 ? ~(1U << event) : ~0U;
        }
    }
    for (std::size_t column = 0; column < builtin_columns; ++column) {
        continuity_.at(column).measured = hook_.why_absent(column).empty();
    }
    for (std::size_t event = 0; event < events; ++event) {
        Continuity& known = continuity_.at(columns_[builtin_columns + event]);
        known.measured = (measured >> event & 1) != 0;
        if (std::exchange(known.unmeasured_ns, unmeasured_ns.at(event)) != unmeasured_ns.at(event)) {
            known.steady_since = read_clock(CLOCK_BOOTTIME);
        }
    }
    return continuity_;
}

}  // namespace cpc
