#include "collector/collector.hpp"

#include <algorithm>
#include <utility>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "model/layout.hpp"
#include "pmu/processor.hpp"

namespace cpc {
namespace {

Layout layout_of(const CountingPlan& plan) {
    Layout layout = builtin_layout();
    for (const EventSpec& event : plan.events) {
        layout.push_back(event.name);
    }
    for (const std::size_t column : charged_columns(plan.events, plan.fixed)) {
        layout.push_back(charged_name(layout[column]));
    }
    return layout;
}

Meanings meanings_of(const std::vector<EventSpec>& events) {
    const Processor processor = read_processor();
    Meanings meanings = {processor.model};
    for (const EventSpec& event : events) {
        if (std::string meaning = meaning_of(event, processor, sysfs_root); !meaning.empty()) {
            meanings.by_event[event.name] = std::move(meaning);
        }
    }
    return meanings;
}

std::optional<std::uint32_t> find_tsc(const std::vector<EventSpec>& events) {
    const EventSpec tsc = resolve_event("tsc");
    const auto found =
        std::ranges::find_if(events, [&](const EventSpec& event) { return same_event(event, tsc); });
    return tsc.absent.empty() && found != events.end() ? std::optional<std::uint32_t>(found - events.begin())
                                                       : std::nullopt;
}

Snapshot empty_snapshot() {
    return {.time = std::chrono::system_clock::now(), .uptime = read_clock(CLOCK_BOOTTIME)};
}

}  // namespace

Collector::Collector(const CollectorOptions& options, BpfPins* pins)
    : pins_(pins),
      plan_(plan_counting(options, device_, pins)),
      layout_(layout_of(plan_)),
      meanings_(meanings_of(hook_events(plan_.events))),
      hook_(plan_.fixed, find_tsc(hook_events(plan_.events)), plan_.adopted ? pins : nullptr),
      threads_(hook_, columns_of(plan_.events, plan_.fixed.charged_count)),
      cores_(device_, hook_, plan_.events, sysfs_root, options.excluded_cpus,
             {charged_columns(plan_.events, plan_.fixed), options.core_weights}),
      reader_(hook_, columns_of(plan_.events)),
      epoch_(hook_.latest_epoch()) {
    cpc_control& control = hook_.control();
    if (!plan_.adopted) {
        const Snapshot now = empty_snapshot();
        control.origin_wall_ns = now.time.time_since_epoch().count();
        control.origin_boot_ns = now.uptime.count();
    }
    origin_ = {.time = WallTime(Duration(control.origin_wall_ns)),
               .uptime = Duration(control.origin_boot_ns)};
    set_doorbell();
    publish_tsc_rate();
    // The old programs are dropped only after the new ones have taken over, so that counting survives a crash
    // in between. This flush also finishes a cut that a crash interrupted.
    cores_.begin(epoch_);
    hook_.take_over_uncounted_cpus();
    if (plan_.adopted) {
        hook_.drop_older_programs(*pins_);
    } else if (pins_ != nullptr) {
        hook_.keep_programs(*pins_);
        hook_.keep_maps(*pins_);
    }
}

std::string Collector::boot_id() const {
    auto id = read_text("/proc/sys/kernel/random/boot_id");
    if (!id) {
        throw Error::from_errno("read the boot id", "Mount /proc, with its sys folder.");
    }
    return *id;
}

Snapshot Collector::cut() {
    Snapshot snapshot = empty_snapshot();
    snapshot.epoch = epoch_++;
    const bool first_after_resume = std::exchange(resumed_, false);
    snapshot.cores = cores_.flush(epoch_, first_after_resume);
    threads_.read(snapshot);
    if (first_after_resume) {
        snapshot.released = threads_.released();
    }
    reader_.note(snapshot);
    for (const ThreadReading& reading : snapshot.threads) {
        if (reading.final) {
            held_.push_back({snapshot.epoch, reading.slot});
        }
    }
    for (const ThreadReading& reading : snapshot.overflow) {
        held_.push_back({snapshot.epoch, reading.slot});
    }
    // A held record matters only after a crash, but a full table loses threads and commands for certain.
    const bool may_free = std::chrono::steady_clock::now() >= hold_all_until_;
    release_oldest_while(
        [&] { return pins_ == nullptr || (may_free && free_slots() < plan_.fixed.slots / 4); });
    threads_.sweep_cgroups(pins_ != nullptr ? hook_.control().committed_epoch : snapshot.epoch);
    set_doorbell();
    return snapshot;
}

bool Collector::maintain() {
    reader_.maintain();
    publish_tsc_rate();
    return cores_.maintain();
}

void Collector::publish_tsc_rate() {
    if (plan_.fixed.kinds.steady == 0) {
        return;
    }
    (tsc_rate_ ? *tsc_rate_ : tsc_rate_.emplace()).follow();
    for (const CpuInfo& info : topology()) {
        hook_.cpu(info.cpu).tsc_rate = tsc_rate_->value();
    }
}

std::size_t Collector::free_slots() const {
    // Held spare slots count too, so that they are freed before the table can fill again.
    return plan_.fixed.slots -
           std::min<std::size_t>(plan_.fixed.slots, threads_.open_records() + held_.size());
}

void Collector::release_oldest_while(const std::function<bool()>& wanted) {
    std::vector<std::uint32_t> slots;
    for (; !held_.empty() && wanted(); held_.pop_front()) {
        slots.push_back(held_.front().slot);
    }
    threads_.release(slots);
}

bool Collector::resume(std::uint64_t booked_epoch, std::int64_t last_rollup) {
    cpc_control& control = hook_.control();
    if (!plan_.adopted) {
        control.origin_rollup = last_rollup;
        return true;
    }
    if (booked_epoch < control.committed_epoch ||
        (booked_epoch == 0 && last_rollup != control.origin_rollup)) {
        return false;
    }
    threads_.resume(booked_epoch, epoch_);
    resumed_ = true;
    // Whatever ended the last daemon may end this one too, before it has stored the backlog.
    hold_all_until_ = std::chrono::steady_clock::now() + std::chrono::seconds(10);
    return true;
}

void Collector::committed(std::uint64_t epoch) {
    hook_.control().committed_epoch = epoch;
    hold_all_until_ = {};
    release_oldest_while([&] { return held_.front().epoch <= epoch; });
}

void Collector::discard() {
    cores_.set_paused(true);
    pins_->drop_all();
}

HookHealth Collector::health() const {
    HookHealth health;
    for (const CpuInfo& info : topology()) {
        const cpc_cpu& state = hook_.cpu(info.cpu);
        health.timed_ns += state.timed_ns;
        health.timed_switches += state.timed_switches;
        health.unseen_switches += state.unseen_switches;
    }
    return health;
}

void Collector::set_doorbell() {
    // The doorbell rings early enough that the free slots outlast a busy daemon's delay, and that no cut has
    // many closed records to read.
    constexpr std::size_t most = 4096;
    hook_.ring_after(std::clamp<std::size_t>(free_slots() / 8, 1, most));
}

}  // namespace cpc
