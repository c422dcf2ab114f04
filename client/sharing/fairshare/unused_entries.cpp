#include "sharing/fairshare/unused_entries.hpp"

#include <fmt/core.h>

#include <map>

#include "base/text.hpp"

namespace cpc::client {

void UnusedEntries::add_work(const Claimable& work) {
    shares_.claims().for_each_fit(work, [&](std::size_t entry, Fit) {
        used_[entry] = true;
        return true;
    });
    if (const auto entry = shares_.judge(work).undecided) {
        undecided_[*entry] = true;
    }
}

std::vector<std::string> UnusedEntries::notes() const {
    std::multimap<std::size_t, std::string> by_line;
    for (std::size_t index = 0; index < used_.size(); ++index) {
        const Claims::Entry& entry = shares_.claims().entries()[index];
        const char* fault =
            undecided_[index] ? "cannot tell whether some folded work is its own, so that is in (other). "
                                "Match by namespace or by a label, which short-lived work keeps."
            : used_[index]    ? nullptr
            : entry.unknown
                ? "does not exist on this host. To charge the work of a user who has left, give their uid."
                : "matches no work in this report.";
        if (fault != nullptr) {
            by_line.emplace(entry.line,
                            fmt::format("{}: {} of the account {} {}", shares_.place(entry.line), entry.what,
                                        quote(shares_.accounts()[entry.account].name), fault));
        }
    }
    std::vector<std::string> notes;
    notes.reserve(by_line.size());
    for (auto& [line, note] : by_line) {
        notes.push_back(std::move(note));
    }
    return notes;
}

}  // namespace cpc::client
