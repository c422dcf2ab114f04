#include "pmu/topology.hpp"

#include <filesystem>
#include <map>

#include "base/count.hpp"
#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"

namespace cpc {
namespace {

constexpr Count most_cpus = 65536;

CpuSet read_list(const std::string& path) {
    const auto text = read_text(path);
    if (!text) {
        throw Error::from_errno("read " + quote(path), "Mount /sys.");
    }
    return parse_cpu_list(*text);
}

/// A core PMU lists the CPUs that it serves in `cpus`. Other PMUs have a `cpumask`, or nothing.
void read_kinds(const std::string& sysfs, std::vector<CpuInfo>& cpus) {
    const std::map<std::string, std::string> intel_kinds = {
        {"cpu_core", "performance"}, {"cpu_atom", "efficiency"}, {"cpu_lowpower", "low-power"}};
    std::map<std::filesystem::path, CpuSet> pmus;
    std::error_code no_perf_events;
    for (const auto& device :
         std::filesystem::directory_iterator(sysfs + "/bus/event_source/devices", no_perf_events)) {
        if (const auto list = read_text(device.path() / "cpus")) {
            pmus[device.path()] = parse_cpu_list(*list);
        }
    }
    for (const auto& [pmu, served] : pmus) {
        const auto intel = intel_kinds.find(pmu.filename());
        const auto type = parse_count(read_text(pmu / "type").value_or(""));
        for (CpuInfo& info : cpus) {
            if (!served.contains(info.cpu)) {
                continue;
            }
            if (intel != intel_kinds.end() && type) {
                info.kind = intel->second;
                info.pmu_type = static_cast<std::uint32_t>(*type);
            } else if (pmus.size() > 1) {
                // Arm's driver finds the PMU from the event's CPU.
                info.kind = pmu.filename();
            }
        }
    }
}

}  // namespace

CpuSet parse_cpu_list(std::string_view text) {
    CpuSet cpus;
    for (const std::string& range : split(text, ',')) {
        const std::vector<std::string> ends = split(range, '-');
        const Count first = ends.empty() ? most_cpus : parse_count(ends.front()).value_or(most_cpus);
        const Count last = ends.empty() ? most_cpus : parse_count(ends.back()).value_or(most_cpus);
        if (ends.size() > 2 || first > last || last >= most_cpus) {
            throw Error("read " + quote(text), "it is not a list of CPUs", 0, "Write it like 0,2-3.");
        }
        for (Count number = first; number <= last; ++number) {
            cpus.insert(static_cast<Cpu>(number));
        }
    }
    return cpus;
}

std::string format_cpu_list(const CpuSet& cpus) {
    std::string text;
    for (const Cpu cpu : cpus) {
        const std::string number = std::to_string(raw(cpu));
        if (!cpus.contains(Cpu{raw(cpu) - 1})) {
            text += (text.empty() ? "" : ",") + number;
        } else if (!cpus.contains(Cpu{raw(cpu) + 1})) {
            text += "-" + number;
        }
    }
    return text;
}

CpuSet read_online_cpus(const std::string& sysfs) {
    return read_list(sysfs + "/devices/system/cpu/online");
}

std::vector<CpuInfo> read_topology(const std::string& sysfs) {
    const std::string folder = sysfs + "/devices/system/cpu/";
    const CpuSet possible = read_list(folder + "possible");
    const CpuSet online = read_online_cpus(sysfs);
    std::vector<CpuInfo> cpus;
    for (std::uint32_t number = 0; possible.lower_bound(Cpu{number}) != possible.end(); ++number) {
        const auto siblings =
            read_text(folder + "cpu" + std::to_string(number) + "/topology/thread_siblings_list");
        cpus.push_back({.cpu = Cpu{number},
                        .online = online.contains(Cpu{number}),
                        .siblings = parse_cpu_list(siblings.value_or(""))});
        cpus.back().siblings.insert(Cpu{number});
    }
    read_kinds(sysfs, cpus);
    return cpus;
}

}  // namespace cpc
