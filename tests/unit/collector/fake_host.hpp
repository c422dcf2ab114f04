// A declared sysfs tree, a PMU with a given number of counters, and a stand-in for the hook.
#pragma once

#include <fcntl.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <vector>

#include "bpf/scaling.h"
#include "collector/cores.hpp"
#include "pmu/known_loops.hpp"

namespace cpc {

class FakeHost : public PerfDevice, public HookCounters {
public:
    struct Opened {
        perf_event_attr attributes;
        Cpu cpu;
        int group_fd;
        bool holds;
    };

    FakeHost(const std::string& possible, const std::string& online) : states_(1024) {
        sysfs = std::filesystem::temp_directory_path() / "cpc-sysfs-XXXXXX";
        sysfs = mkdtemp(sysfs.data());
        declare("devices/system/cpu/possible", possible);
        set_online(online);
    }
    ~FakeHost() override { std::filesystem::remove_all(sysfs); }

    void declare(const std::string& name, const std::string& text) const {
        const std::filesystem::path path = sysfs + "/" + name;
        std::filesystem::create_directories(path.parent_path());
        std::ofstream(path) << text << '\n';
    }

    /// As in the kernel, a CPU's events die when it goes.
    void set_online(const std::string& list) {
        declare("devices/system/cpu/online", list);
        online_ = parse_cpu_list(list);
        for (auto& [fd, event] : opened_) {
            event.holds = event.holds && online_.contains(event.cpu);
        }
    }

    /// The hardware counters that are pinned on a CPU.
    unsigned taken(Cpu cpu) const {
        unsigned count = 0;
        for (const auto& [fd, event] : opened_) {
            count += event.cpu == cpu && event.holds && event.attributes.pinned &&
                     event.attributes.type != PERF_TYPE_SOFTWARE && fcntl(fd, F_GETFD) >= 0;
        }
        return count;
    }

    /// What the hook has for an event.
    Opened& installed(std::uint32_t cpu, std::uint32_t event) {
        return opened_.at(installed_.at({Cpu{cpu}, event}));
    }

    /// One busy slice, in which each counter that is alive gains `gain`. The hook's own rule judges that.
    void run(std::uint32_t number, std::uint64_t time_ns, std::uint64_t gain) {
        cpc_cpu& state = cpu(Cpu{number});
        state.sums.total[CPC_CPU_TIME] += time_ns;
        for (std::uint32_t event = 0; event < CPC_MAX_EVENTS; ++event) {
            const bool reads = (state.active >> event & 1) != 0 && installed(number, event).holds;
            if (reads && cpc_is_possible(gain, time_ns, 1) != 0) {
                state.sums.total[CPC_FIRST_EVENT + event] +=
                    filters(installed(number, event).attributes.config) ? 0 : gain;
            } else {
                state.jumped |= reads ? 1U << event : 0;
                state.active &= ~(1U << event);
                state.sums.missed_ns[event] += time_ns;
            }
        }
    }

    Descriptor open(const perf_event_attr& attributes, Cpu cpu, int group_fd) override {
        touched.insert(cpu);
        ++opens;
        if (!online_.contains(cpu)) {
            errno = ENODEV;
            return {};
        }
        Descriptor fd(eventfd(0, EFD_CLOEXEC));
        opened_.erase(fd.get());
        const bool holds =
            !attributes.pinned || attributes.type == PERF_TYPE_SOFTWARE || taken(cpu) < counters;
        opened_[fd.get()] = {attributes, cpu, group_fd, holds};
        return fd;
    }
    bool holds_counter(int fd) override { return opened_.at(fd).holds; }
    bool really_counts(const EventSpec& /*event*/, const CpuInfo& /*cpu*/) override { return honest; }
    bool is_filtered(const EventSpec& event) override {
        return filters(event.config) && each_loop_causes(event);
    }
    bool is_virtual() override { return !filtered.empty(); }
    Duration time_suspended() override { return suspended; }

    cpc_cpu& cpu(Cpu cpu) const override { return states_.at(raw(cpu)); }
    bool flush(Cpu number, std::uint64_t epoch) override {
        touched.insert(number);
        if (!online_.contains(number)) {
            return false;
        }
        cpc_cpu& state = cpu(number);
        state.counting = 1;
        for (std::uint32_t event = 0; event < CPC_MAX_EVENTS; ++event) {
            state.sums.total[CPC_FIRST_EVENT + event] += (state.active >> event & 1) * flush_gain;
        }
        state.active = state.wanted;
        state.jumped &= ~state.active;
        state.at_cut = state.sums;
        state.epoch = epoch;
        return true;
    }
    void set_counter(Cpu cpu, std::uint32_t event, int fd) override { installed_[{cpu, event}] = fd; }
    std::string why_absent(std::size_t column) const override { return absent == column ? "not here" : ""; }

    std::string sysfs;
    unsigned counters = 8;
    bool honest = true;
    std::set<std::uint64_t> filtered;  ///< the configs that a hypervisor keeps at zero
    std::uint64_t flush_gain = 0;
    Duration suspended{};
    std::optional<std::size_t> absent;
    CpuSet touched;
    int opens = 0;

private:
    bool filters(std::uint64_t config) const { return filtered.contains(config); }

    std::map<int, Opened> opened_;
    CpuSet online_;
    mutable std::vector<cpc_cpu> states_;
    std::map<std::pair<Cpu, std::uint32_t>, int> installed_;
};

}  // namespace cpc
