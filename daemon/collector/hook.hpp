#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "base/file.hpp"
#include "base/ids.hpp"
#include "collector/counter_slots.hpp"

struct cpc_hook;
struct ring_buffer;

namespace cpc {

struct HookShape {
    std::uint32_t cpus = 0;
    std::uint32_t slots = 0;
    std::uint32_t events = 0;
    std::uint32_t shared_events = 0;  ///< a bit for each event that may have to share its counter
};

/// The programs and maps in the kernel. bpf/records.h says how they work.
class Hook : public CounterSlots {
public:
    /// Loads and attaches, and adopts every thread. A CPU counts from its first flush. Throws Error.
    explicit Hook(const HookShape& shape);

    static constexpr std::uint64_t first_epoch = 1;

    bool flush(Cpu cpu, std::uint64_t epoch) override;
    void set_counter(Cpu cpu, std::uint32_t event, int fd) override;
    void release(std::uint32_t slot);

    cpc_cpu& cpu(Cpu cpu) const override { return cpus_.at<cpc_cpu>()[raw(cpu)]; }
    const cpc_record& record(std::uint32_t slot) const {
        return *records_.at<cpc_record>(slot * CPC_RECORD_BYTES(shape_.events));
    }
    /// The epoch of the set's last write, and its totals.
    std::span<const __u64> set(std::uint32_t slot, std::uint64_t epoch) const;
    std::span<cpc_changed> changed() const { return {changed_.at<cpc_changed>(), shape_.slots}; }

    int cgroups_fd() const;
    int doorbell_fd() const;
    /// Silences the doorbell until `records` more have been closed.
    void ring_after(std::uint64_t records);

private:
    void load();
    void attach();

    HookShape shape_;
    std::unique_ptr<cpc_hook, void (*)(cpc_hook*)> skeleton_;
    std::unique_ptr<ring_buffer, void (*)(ring_buffer*)> doorbell_;
    Mapping cpus_;
    Mapping records_;
    Mapping changed_;
    Mapping control_;
};

}  // namespace cpc
