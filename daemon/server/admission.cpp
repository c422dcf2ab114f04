#include "server/admission.hpp"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <filesystem>

#include "server/call.hpp"

namespace cpc {
namespace {

constexpr std::size_t most_connections = 4096;

/// A quarter is left for SQLite's files and for the counters of CPUs that come online.
std::size_t spare_descriptors() {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    const std::size_t open = std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
    return (limit.rlim_cur - std::min<std::size_t>(open, limit.rlim_cur)) / 4 * 3;
}

}  // namespace

Admission::Admission(EventLoop& loop) : loop_(loop), most_(std::min(most_connections, spare_descriptors())) {}

std::shared_ptr<UserQuota> Admission::enter(Uid uid) {
    std::erase_if(users_, [](const auto& entry) {
        return entry.second.connections == 0 && entry.second.quota->settled();
    });
    const bool root = uid == Uid{0};
    const std::size_t quarter = most_ / 4;
    const auto known = users_.find(uid);
    if (!root && known != users_.end() && known->second.connections >= quarter) {
        throw Refusal::named(
            "LimitExceeded",
            fmt::format("A user may have {} connections to the daemon. Close some.", quarter));
    }
    if (connections_ >= (root ? most_ : most_ - quarter)) {
        throw Refusal::named(
            "LimitExceeded",
            fmt::format("The daemon has {} connections and takes no more. Try again later.", connections_));
    }
    User& user = users_[uid];
    if (!user.quota) {
        user.quota = std::make_shared<UserQuota>(loop_, uid, rows_of_all_);
    }
    ++user.connections;
    ++connections_;
    return user.quota;
}

void Admission::leave(Uid uid) {
    --users_.at(uid).connections;
    --connections_;
}

}  // namespace cpc
