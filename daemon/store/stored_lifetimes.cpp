#include "store/stored_lifetimes.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "store/catalog.hpp"

namespace cpc {
namespace {

/// At about 40 bytes each.
constexpr std::size_t most_lifetimes = 131'072;
/// Deeper cgroups count as short-lived, or one path could add thousands of entries.
constexpr int deepest_lasting = 32;

constexpr const char* select_workloads =
    "SELECT uid, bytes, lasting, w.id FROM workload_usage u JOIN workload w ON w.id = u.workload "
    "JOIN string s ON s.id = w.cgroup WHERE rollup = ?";

std::size_t end_of_next_level(std::string_view path, std::size_t end) {
    return std::min(path.find('/', end + 1), path.size());
}

std::size_t hash_of_path(std::string_view path) {
    return std::hash<std::string_view>()(path);
}

std::int32_t minutes_of(WallTime time) {
    return static_cast<std::int32_t>(time.time_since_epoch() / std::chrono::minutes(1));
}

}  // namespace

bool StoredLifetimes::lasts(std::string_view cgroup) {
    return hash_lasts(hash_of_path(cgroup));
}

bool StoredLifetimes::lasts(Uid user) {
    return hash_lasts(raw(user));
}

bool StoredLifetimes::hash_lasts(std::size_t hash) {
    catch_up();
    const auto found = by_hash_.find(hash);
    if (found == by_hash_.end()) {
        return false;
    }
    // What is young, but has been at work for a while and still is, may yet last.
    const Seen& seen = found->second;
    return seen.lasts() || (seen.lifetime() >= 10 && now_ - seen.latest_start <= 10);
}

bool StoredLifetimes::surely_lasts(std::size_t hash) const {
    const auto found = by_hash_.find(hash);
    return found != by_hash_.end() && found->second.lasts();
}

void StoredLifetimes::catch_up() {
    if (current_) {
        return;
    }
    Statement row(database_, select_workloads);
    for (const Rollup& rollup : find_rollups(database_, "id > ? ORDER BY id", last_read_)) {
        std::string last;
        for (row.with(rollup.id); row.next();) {
            const Seen seen = {minutes_of(rollup.span.end), minutes_of(rollup.span.start), row.id<Uid>(0)};
            const Seen long_seen = {seen.latest_start - lasting_minutes, seen.latest_start, seen.user};
            const auto lasting = row.id<std::size_t>(2) / 2;
            note(raw(seen.user), row.integer(2) % 2 != 0 ? long_seen : seen);
            std::string path(path_in(row.bytes(1)));
            // The ancestors that it shares with the row before have been noted.
            const auto shared =
                static_cast<std::size_t>(std::ranges::mismatch(path, last).in1 - path.begin());
            std::size_t end = 0;
            for (int level = 0; level < deepest_lasting && end < path.size(); ++level) {
                end = end_of_next_level(path, end);
                if (end >= shared || end <= lasting) {
                    note(hash_of_path(std::string_view(path).substr(0, end)),
                         end <= lasting ? long_seen : seen);
                }
            }
            last = std::move(path);
        }
        last_read_ = rollup.id;
        now_ = minutes_of(rollup.span.start);
    }
    current_ = true;
}

void StoredLifetimes::remember(std::int64_t rollup) {
    std::vector<std::pair<std::int64_t, std::size_t>> changed;
    Statement row(database_, select_workloads);
    for (row.with(rollup); row.next();) {
        const std::string path(path_in(row.bytes(1)));
        std::size_t end = 0;
        while (end < path.size() &&
               surely_lasts(hash_of_path(std::string_view(path).substr(0, end_of_next_level(path, end))))) {
            end = end_of_next_level(path, end);
        }
        const std::size_t lasting = 2 * end + (surely_lasts(row.id<std::uint32_t>(0)) ? 1 : 0);
        if (lasting > row.id<std::size_t>(2)) {
            changed.emplace_back(row.integer(3), lasting);
        }
    }
    Statement update(database_, "UPDATE workload SET lasting = ? WHERE id = ?");
    for (const auto& [workload, lasting] : changed) {
        update.with(lasting, workload).run();
    }
}

void StoredLifetimes::note(std::size_t hash, const Seen& seen) {
    Seen& known = by_hash_.try_emplace(hash, seen).first->second;
    known.earliest_end = std::min(known.earliest_end, seen.earliest_end);
    known.latest_start = std::max(known.latest_start, seen.latest_start);
    if (by_hash_.size() > most_lifetimes) {
        forget_half();
    }
}

/// The users take turns to keep an entry: first those that last, then the latest.
void StoredLifetimes::forget_half() {
    struct Entry {
        std::uint32_t turn;
        std::int32_t worth;
        std::size_t hash;
    };
    std::vector<Entry> entries;
    entries.reserve(by_hash_.size());
    for (const auto& [hash, seen] : by_hash_) {
        entries.push_back({raw(seen.user), seen.latest_start - (seen.lasts() ? 0 : 1 << 30), hash});
    }
    const auto in_order = [](const Entry& a, const Entry& b) {
        return std::tie(a.turn, b.worth) < std::tie(b.turn, a.worth);
    };
    // `turn` holds the uid at first, so that this sort brings each user's entries together.
    std::ranges::sort(entries, in_order);
    std::uint32_t user = 0;
    std::uint32_t turn = 0;
    for (Entry& entry : entries) {
        turn = std::exchange(user, entry.turn) == entry.turn ? turn + 1 : 1;
        // What lasts is kept by the thousand, or a crowd of users who came once would push it out.
        entry.turn = entry.worth > 0 ? (turn + 1023) / 1024 : turn;
    }
    std::ranges::sort(entries, in_order);
    for (std::size_t index = entries.size() / 2; index < entries.size(); ++index) {
        by_hash_.erase(entries[index].hash);
    }
}

}  // namespace cpc
