#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>

#include "base/count.hpp"

namespace cpc {

/// A list of counts, with zeros past its end. The daemon keeps several for each thread, and nearly every
/// count is below 2^64, so a list takes one word for each until it needs two.
class CountList {
public:
    CountList() = default;
    CountList(std::initializer_list<Count> counts);

    CountList(const CountList& other) { *this = other; }
    CountList(CountList&& other) noexcept { swap(other); }
    CountList& operator=(const CountList& other);
    CountList& operator=(CountList&& other) noexcept {
        swap(other);
        other.clear();
        return *this;
    }
    ~CountList() = default;

    std::size_t size() const { return size_; }
    bool empty() const { return size_ == 0; }
    bool zero() const;

    Count operator[](std::size_t index) const {
        if (index >= size()) {
            return 0;
        }
        return wide_ ? Count{words_[2 * index + 1]} << 64 | words_[2 * index] : words_[index];
    }

    /// Lengthens the list if it is too short.
    void set(std::size_t index, Count count) {
        if (!wide_ && index < size_ && count <= UINT64_MAX) {
            words_[index] = static_cast<std::uint64_t>(count);
        } else {
            grow_and_set(index, count);
        }
    }
    void add(std::size_t index, Count count) { set(index, (*this)[index] + count); }
    void subtract(std::size_t index, Count count) { set(index, (*this)[index] - count); }
    void resize(std::size_t size);
    /// Keeps the memory.
    void clear() {
        size_ = 0;
        wide_ = false;
    }

    CountList& operator+=(const CountList& other);
    bool operator==(const CountList& other) const;

private:
    std::span<std::uint64_t> words() const { return {words_.get(), std::size_t{size_} << (wide_ ? 1 : 0)}; }
    void swap(CountList& other) noexcept;
    /// Makes room for that many words, and keeps those in use.
    void reserve(std::size_t words);
    void grow_and_set(std::size_t index, Count count);

    // A vector and a flag would be twice this size.
    std::unique_ptr<std::uint64_t[]> words_;  ///< if `wide_`, each count's low word and then its high word
    std::uint16_t capacity_ = 0;              ///< in words
    std::uint16_t size_ = 0;
    bool wide_ = false;
};

}  // namespace cpc
