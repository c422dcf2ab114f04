#include "model/top_keys.hpp"

#include <algorithm>

namespace cpc {

void TopKeys::add(std::uint64_t hash, double amount) {
    if (hash < lowest_ || hash > highest_) {
        return;
    }
    sums_.push_back({hash, amount});
    if (sums_.size() >= std::min(capacity_, 2 * compacted_ + capacity_ / 16)) {
        compact();
    }
}

void TopKeys::compact() {
    std::ranges::sort(sums_, [](const Sum& a, const Sum& b) { return a.hash < b.hash; });
    compacted_ = 0;
    for (const Sum& sum : sums_) {
        if (compacted_ != 0 && sums_[compacted_ - 1].hash == sum.hash) {
            sums_[compacted_ - 1].amount += sum.amount;
        } else {
            sums_[compacted_++] = sum;
        }
    }
    if (const std::size_t most = capacity_ * 3 / 4; compacted_ > most) {
        compacted_ = most;
        highest_ = sums_[most - 1].hash;
    }
    sums_.resize(compacted_);
}

bool TopKeys::next_pass() {
    compact();
    count_ += sums_.size();
    const auto keep_largest = [this](std::vector<Sum>& sums) {
        const auto end = sums.begin() + static_cast<std::ptrdiff_t>(std::min(wanted_, sums.size()));
        std::nth_element(sums.begin(), end, sums.end(),
                         [](const Sum& a, const Sum& b) { return a.amount > b.amount; });
        sums.erase(end, sums.end());
    };
    keep_largest(sums_);
    largest_.insert(largest_.end(), sums_.begin(), sums_.end());
    keep_largest(largest_);
    sums_.clear();
    compacted_ = 0;
    lowest_ = highest_ + 1;
    highest_ = UINT64_MAX;
    return lowest_ != 0;
}

std::unordered_set<std::uint64_t> TopKeys::largest() const {
    std::unordered_set<std::uint64_t> hashes;
    for (const Sum& sum : largest_) {
        hashes.insert(sum.hash);
    }
    return hashes;
}

}  // namespace cpc
