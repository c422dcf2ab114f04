#include "model/count_list.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace cpc {

CountList::CountList(std::initializer_list<Count> counts) {
    for (const Count count : counts) {
        set(size_, count);
    }
}

CountList& CountList::operator=(const CountList& other) {
    if (this != &other) {
        clear();
        reserve(other.words().size());
        std::ranges::copy(other.words(), words_.get());
        size_ = other.size_;
        wide_ = other.wide_;
    }
    return *this;
}

void CountList::swap(CountList& other) noexcept {
    std::swap(words_, other.words_);
    std::swap(capacity_, other.capacity_);
    std::swap(size_, other.size_);
    std::swap(wide_, other.wide_);
}

void CountList::reserve(std::size_t words) {
    if (words > UINT16_MAX) {
        throw std::length_error("a list of counts is too long");
    }
    if (words > capacity_) {
        auto larger = std::make_unique_for_overwrite<std::uint64_t[]>(words);
        std::ranges::copy(this->words(), larger.get());
        words_ = std::move(larger);
        capacity_ = static_cast<std::uint16_t>(words);
    }
}

void CountList::resize(std::size_t size) {
    const std::size_t used = words().size();
    reserve(wide_ ? 2 * size : size);
    size_ = static_cast<std::uint16_t>(size);
    std::ranges::fill(words().subspan(std::min(used, words().size())), 0);
}

bool CountList::zero() const {
    return std::ranges::all_of(words(), [](std::uint64_t word) { return word == 0; });
}

void CountList::grow_and_set(std::size_t index, Count count) {
    resize(std::max(size(), index + 1));
    if (!wide_ && count <= UINT64_MAX) {
        words_[index] = static_cast<std::uint64_t>(count);
        return;
    }
    if (!wide_) {
        reserve(2 * size());
        for (std::size_t each = size_; each-- != 0;) {
            words_[2 * each] = words_[each];
            words_[2 * each + 1] = 0;
        }
        wide_ = true;
    }
    words_[2 * index] = static_cast<std::uint64_t>(count);
    words_[2 * index + 1] = static_cast<std::uint64_t>(count >> 64);
}

CountList& CountList::operator+=(const CountList& other) {
    if (size_ < other.size_) {
        resize(other.size_);
    }
    std::size_t index = 0;
    if (!wide_ && !other.wide_) {
        for (; index < other.size_ && words_[index] <= UINT64_MAX - other.words_[index]; ++index) {
            words_[index] += other.words_[index];
        }
    }
    for (; index < other.size_; ++index) {
        add(index, other[index]);
    }
    return *this;
}

bool CountList::operator==(const CountList& other) const {
    if (wide_ == other.wide_ && size_ == other.size_) {
        return std::ranges::equal(words(), other.words());
    }
    for (std::size_t index = 0; index < std::max(size(), other.size()); ++index) {
        if ((*this)[index] != other[index]) {
            return false;
        }
    }
    return true;
}

}  // namespace cpc
