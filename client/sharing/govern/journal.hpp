#pragma once

#include <map>
#include <vector>

#include "base/file.hpp"
#include "sharing/govern/cgroups.hpp"

namespace cpc::client::govern {

/// Like the cgroups, it does not outlive a boot.
constexpr const char* journal_directory = "/run/cpc-govern";

struct Change {
    std::string cgroup;
    Weight from;
    int to = 0;
};

/// The only way in which weights are changed. Each change is in a file before it is made, so that another
/// process can undo it whenever this one dies.
class Journal {
public:
    /// Locks the directory for as long as it lives, and reads what an earlier governor left there.
    Journal(std::string directory, Cgroups cgroups);

    /// The weight that the cgroup would have without the governor. If somebody else has set `found`, that is
    /// the original from now on.
    int original(const std::string& cgroup, Weight found);

    /// Returns why a change failed, by cgroup.
    std::map<std::string, std::string> apply(const std::vector<Change>& changes);

    /// Puts back each weight that is still the governor's, and returns how many. Throws Error after it has
    /// tried them all, and keeps those that failed.
    std::size_t restore();

private:
    struct Entry {
        std::uint64_t file = 0;
        int original = 0;
        /// These differ while a change is under way, when the cgroup may have either.
        int before = 0;
        int after = 0;
    };

    void load();
    void save() const;

    std::string path_;
    Cgroups cgroups_;
    Descriptor lock_;
    std::map<std::string, Entry> entries_;
};

}  // namespace cpc::client::govern
