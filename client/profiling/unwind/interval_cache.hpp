#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <utility>

namespace cpc::client {

/// The half-open range [start, end).
struct AddressRange {
    std::uint64_t start = 0;
    std::uint64_t end = UINT64_MAX;

    bool contains(std::uint64_t address) const { return start <= address && address < end; }
    AddressRange within(AddressRange other) const {
        return {std::max(start, other.start), std::min(end, other.end)};
    }
};

struct CacheStats {
    std::uint64_t hits = 0;
    std::uint64_t misses = 0;
    std::uint64_t evictions = 0;
    std::size_t capacity = 0;
};

/// An LRU cache keyed by a file and a range of its addresses. A range costs one miss, however many of its
/// instructions are sampled and in however many processes. A hit neither allocates nor locks. Not
/// thread-safe.
template <class Value>
class IntervalCache {
public:
    explicit IntervalCache(std::size_t capacity) { stats_.capacity = capacity; }

    /// On a miss, `make` returns a range around `address` and its value. The next call voids the result.
    template <class Make>
    const Value& at(std::uint64_t file, std::uint64_t address, Make make) {
        const auto found = index_.upper_bound({file, address});
        if (found != index_.end() && found->first.first == file && found->second->start <= address) {
            ++stats_.hits;
            entries_.splice(entries_.begin(), entries_, found->second);
            return found->second->value;
        }
        ++stats_.misses;
        auto [range, value] = make();
        const Key key = {file, range.end};
        // Only a damaged file has ranges that overlap.
        if (const auto same = index_.find(key); same != index_.end()) {
            remove(same->second);
        } else if (entries_.size() >= stats_.capacity) {
            ++stats_.evictions;
            remove(std::prev(entries_.end()));
        }
        entries_.push_front({key, range.start, std::move(value)});
        index_.emplace(key, entries_.begin());
        return entries_.front().value;
    }

    const CacheStats& stats() const { return stats_; }

private:
    /// The file, and the end of the range.
    using Key = std::pair<std::uint64_t, std::uint64_t>;
    struct Entry {
        Key key;
        std::uint64_t start;
        Value value;
    };
    using Place = typename std::list<Entry>::iterator;

    void remove(Place place) {
        index_.erase(place->key);
        entries_.erase(place);
    }

    std::list<Entry> entries_;  ///< the most recently used first
    std::map<Key, Place> index_;
    CacheStats stats_;
};

}  // namespace cpc::client
