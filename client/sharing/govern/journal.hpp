#pragma once

#include <map>
#include <vector>

#include "base/file.hpp"
#include "sharing/govern/cgroups.hpp"

namespace cpc::client::govern {

/// In /run, so that the journal disappears at a reboot, as the cgroups do.
constexpr const char* journal_directory = "/run/cpc-govern";

struct Change {
    std::string cgroup;
    Weight from;
    int to = 0;
};

/// Makes every change of a weight. A change is written to a file first, so that another process can undo it
/// if this one dies.
class Journal {
public:
    /// Locks the directory until destruction, and reads what an earlier governor left there.
    Journal(std::string directory, Cgroups cgroups);

    /// The weight that the cgroup would have without the governor. If another program has set the weight
    /// `found`, that becomes the original.
    int original(const std::string& cgroup, Weight found);

    /// Makes the changes. Returns the error of each one that failed, by cgroup.
    std::map<std::string, std::string> apply(const std::vector<Change>& changes);

    /// Restores each weight that no other program has changed since, and returns how many. If some fail, it
    /// tries the rest, keeps the failed ones in the journal, and throws Error.
    std::size_t restore();

private:
    struct Entry {
        std::uint64_t file = 0;
        int original = 0;
        /// `before` and `after` differ only during a change, when the cgroup may have either weight.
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
