#include "system/proc_files.hpp"

#include <dirent.h>

#include <memory>

#include "base/count.hpp"
#include "base/file.hpp"
#include "base/text.hpp"

namespace cpc::client {
namespace {

std::vector<pid_t> numbered_entries(const std::string& folder) {
    std::vector<pid_t> numbers;
    const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
    while (const dirent* entry = listing ? readdir(listing.get()) : nullptr) {
        if (const auto number = parse_count(entry->d_name)) {
            numbers.push_back(static_cast<pid_t>(*number));
        }
    }
    return numbers;
}

}  // namespace

std::vector<pid_t> all_processes() {
    return numbered_entries("/proc");
}

std::vector<pid_t> threads_of(pid_t pid) {
    return numbered_entries(proc_folder(pid) + "/task");
}

std::vector<std::int64_t> status_numbers(pid_t pid, const std::string& key) {
    std::vector<std::int64_t> numbers;
    for (const std::string& line : split(read_text(proc_folder(pid) + "/status").value_or(""), '\n')) {
        for (const std::string& word : split(line.starts_with(key + ":") ? line : "", '\t')) {
            if (const auto number = parse_count(word)) {
                numbers.push_back(static_cast<std::int64_t>(*number));
            }
        }
    }
    return numbers;
}

}  // namespace cpc::client
