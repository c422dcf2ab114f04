#pragma once

#include <cstddef>
#include <cstdint>
#include <unordered_set>
#include <vector>

namespace cpc {

/// Finds the keys with the largest sums among any number of keys, in bounded memory. A key is known by its
/// hash. Each pass over the input sums one range of hashes, as wide a range as fits.
class TopKeys {
public:
    /// Finds `wanted` keys, and sums at most `capacity` in a pass.
    TopKeys(std::size_t wanted, std::size_t capacity) : wanted_(wanted), capacity_(capacity) {}

    void add(std::uint64_t hash, double amount);
    /// Ends a pass. True if the whole input must be added once more.
    bool next_pass();

    std::unordered_set<std::uint64_t> largest() const;
    /// How many different keys there were.
    std::size_t count() const { return count_; }

private:
    struct Sum {
        std::uint64_t hash;
        double amount;
    };

    /// Joins the entries that have the same hash, and narrows the range if too many are left.
    void compact();

    std::size_t wanted_;
    std::size_t capacity_;
    std::uint64_t lowest_ = 0;
    std::uint64_t highest_ = UINT64_MAX;
    std::vector<Sum> sums_;
    std::size_t compacted_ = 0;
    std::vector<Sum> largest_;
    std::size_t count_ = 0;
};

}  // namespace cpc
