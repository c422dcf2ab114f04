#include "profiling/unwind/jit_map.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "base/count.hpp"
#include "base/text.hpp"
#include "system/proc_files.hpp"

namespace cpc::client {
namespace {

std::time_t start_of(const std::string& process) {
    constexpr std::size_t start_field = 19;
    const std::string line = read_text(process + "/stat").value_or("");
    const std::vector<std::string> fields = split(line.substr(line.rfind(')') + 1).erase(0, 1), ' ');
    timespec up{};
    clock_gettime(CLOCK_BOOTTIME, &up);
    // A process that has already exited is assumed to have started a few seconds ago.
    constexpr std::time_t assumed_age_s = 5;
    const auto ticks = fields.size() > start_field ? parse_count(fields[start_field]) : std::nullopt;
    return std::time(nullptr) -
           (ticks ? up.tv_sec - static_cast<std::time_t>(*ticks) / sysconf(_SC_CLK_TCK) : assumed_age_s);
}

}  // namespace

JitMap::JitMap(pid_t pid) : owner_(geteuid()), started_(start_of(proc_folder(pid))) {
    folder_ = Descriptor(open((proc_folder(pid) + "/root/tmp").c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (!folder_) {
        folder_ = Descriptor(open("/tmp", O_PATH | O_DIRECTORY | O_CLOEXEC));
    }
    const std::vector<std::int64_t> pids = status_numbers(pid, "NSpid");
    name_ = "perf-" + std::to_string(pids.empty() ? pid : pids.back()) + ".map";
    if (const std::vector<std::int64_t> uids = status_numbers(pid, "Uid"); !uids.empty()) {
        owner_ = static_cast<uid_t>(uids.back());
    }
}

const SymbolTable& JitMap::symbols() {
    if (symbols_) {
        return *symbols_;
    }
    constexpr off_t max_bytes = off_t{1} << 30;
    constexpr std::time_t rounding = 2;
    const Descriptor file = open_regular_file(name_, folder_.get(), O_NOFOLLOW);
    // Check the owner and age: any user can write to /tmp, and an earlier process may have had this pid.
    if (struct stat status{}; file && fstat(file.get(), &status) == 0 && status.st_size <= max_bytes &&
                              (status.st_uid == owner_ || status.st_uid == 0) &&
                              status.st_mtime + rounding >= started_) {
        text_ = read_text("/proc/self/fd/" + std::to_string(file.get())).value_or("");
    }
    return symbols_.emplace(jit_symbols_in(text_));
}

}  // namespace cpc::client
