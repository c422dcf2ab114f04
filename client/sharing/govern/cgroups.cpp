#include "sharing/govern/cgroups.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>

#include "base/count.hpp"
#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "system/cgroup_mount.hpp"
#include "system/proc_files.hpp"

namespace cpc::client::govern {
namespace {

bool exists(const std::string& path) {
    return access(path.c_str(), F_OK) == 0;
}

/// ENODEV comes from a file that was open when its cgroup was removed.
bool has_gone() {
    return errno == ENOENT || errno == ENODEV;
}

/// Empty, with errno set, on failure.
std::optional<Weight> weight_in(const Descriptor& file) {
    struct stat status {};
    std::array<char, 16> text{};
    if (!file || fstat(file.get(), &status) != 0 || pread(file.get(), text.data(), text.size(), 0) < 0) {
        return std::nullopt;
    }
    Weight weight{status.st_ino};
    std::from_chars(text.begin(), text.end(), weight.value);
    return weight;
}

/// Parses the total of cpu.pressure's last line. That is "full", which leaves out threads that wait for
/// others of their own cgroup. Before Linux 5.13 there is only "some".
std::optional<Duration> waited_in(std::string_view pressure) {
    const std::size_t equals = pressure.rfind('=');
    const auto total =
        equals == std::string_view::npos ? std::nullopt : parse_count(pressure.substr(equals + 1));
    return total ? std::optional<Duration>(std::chrono::microseconds(*total)) : std::nullopt;
}

std::optional<double> quota_in(std::string_view limit) {
    const std::vector<std::string> words = split(limit, ' ');
    if (words.size() != 2) {
        return std::nullopt;
    }
    const auto time = parse_count(words[0]);
    const auto period = parse_count(words[1]);
    return time && period > 0 ? std::optional(static_cast<double>(*time) / static_cast<double>(*period))
                              : std::nullopt;
}

std::uint64_t statistic_in(const std::string& statistics, const std::string& key) {
    return static_cast<std::uint64_t>(parse_count(rest_of_line(statistics, key + ' ')).value_or(0));
}

}  // namespace

Cgroups Cgroups::mounted() {
    const std::string root = cgroup_mount("govern");
    // Every cgroup but the real root has this file, and the daemon's paths start from the real root.
    if (exists(root + "/cgroup.type")) {
        throw Error("govern", root + " shows only a part of the machine's cgroups", 0,
                    "Run the governor on the host, outside any cgroup namespace.");
    }
    return Cgroups(root);
}

void Cgroups::require_features() const {
    const auto controllers = split(read_text(root_ + "/cgroup.controllers").value_or(""), ' ');
    if (std::ranges::count(controllers, "cpu") == 0) {
        throw Error("govern", "the cgroup v2 hierarchy at " + root_ + " has no cpu controller", 0,
                    "If cgroup v1 holds it, boot with systemd.unified_cgroup_hierarchy=1.");
    }
    if (!read_text(root_ + "/cpu.pressure")) {
        throw Error("govern", "the kernel does not tell which cgroups wait for a CPU (cpu.pressure)", 0,
                    "Boot with psi=1.");
    }
}

CgroupReading Cgroups::read(const std::string& cgroup) const {
    const std::string directory = root_ + cgroup;
    const std::string operation = "govern " + quote(cgroup) + " for now";
    const auto weight =
        weight_in(Descriptor(open((directory + "/cpu.weight").c_str(), O_RDONLY | O_CLOEXEC)));
    if (!weight && !has_gone()) {
        throw Error::from_errno(operation);
    }
    if (!weight && !exists(directory)) {
        throw Error(operation, "there is no such cgroup");
    }
    if (!weight) {
        throw Error(operation, "it has no cpu.weight", 0,
                    "Set CPUWeight=100 on its unit, or write +cpu to its parent's cgroup.subtree_control.");
    }
    if (weight->value <= 0 || read_text(directory + "/cpu.idle") == "1") {
        throw Error(operation, "cpu.idle is set, so it has no weight");
    }
    const auto waited = waited_in(read_text(directory + "/cpu.pressure").value_or(""));
    if (!waited) {
        throw Error(operation, "it has no cpu.pressure", 0, "Write 1 to its cgroup.pressure.");
    }
    const auto quota = quota_in(read_text(directory + "/cpu.max").value_or(""));
    const std::string statistics = quota ? read_text(directory + "/cpu.stat").value_or("") : "";
    return {*weight, *waited, quota, statistic_in(statistics, "nr_periods"),
            statistic_in(statistics, "nr_throttled")};
}

bool Cgroups::replace_weight(const std::string& cgroup, Weight expected, int value) const {
    const std::string path = root_ + cgroup + "/cpu.weight";
    const std::string text = std::to_string(value) + "\n";
    const Descriptor file(open(path.c_str(), O_RDWR | O_CLOEXEC));
    const auto found = weight_in(file);
    if (found && *found != expected) {
        return false;
    }
    if (found && pwrite(file.get(), text.data(), text.size(), 0) >= 0) {
        return true;
    }
    if (has_gone()) {
        return false;
    }
    throw Error::from_errno("write to " + quote(path));
}

}  // namespace cpc::client::govern
