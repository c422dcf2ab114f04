// The calling thread's counters for C++17, over <libcpc.h>. Failures throw std::system_error.
#ifndef CPC_LIBCPC_HPP
#define CPC_LIBCPC_HPP

#include <libcpc.h>

#include <array>
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <string>
#include <system_error>
#include <vector>

// Not `cpc`, which is what programs call their handle.
namespace libcpc {

/// A count for each event, in the order that the events were given. It starts as zeros, and never allocates.
class Counts {
public:
    /// Throws std::out_of_range past the last event, and std::system_error unless `complete`.
    uint64_t operator[](std::size_t event) const {
        if (error_ != 0) {
            throw std::system_error(error_, std::generic_category(), "a scope could not be measured");
        }
        if (size_ != 0 && event >= size_) {
            throw std::out_of_range("there is no event with that index");
        }
        return counts_.at(event);
    }

    /// False once a Scope has failed to add its part.
    bool complete() const noexcept { return error_ == 0; }

    Counts& operator+=(const Counts& other) noexcept { return add(other, 1); }
    Counts& operator-=(const Counts& other) noexcept { return add(other, UINT64_MAX); }
    friend Counts operator+(Counts first, const Counts& second) noexcept { return first += second; }
    friend Counts operator-(Counts first, const Counts& second) noexcept { return first -= second; }

private:
    friend class Counters;
    friend class Scope;

    Counts& add(const Counts& other, uint64_t factor) noexcept {
        for (std::size_t i = 0; i < other.size_; ++i) {
            counts_[i] += other.counts_[i] * factor;
        }
        size_ = other.size_ > size_ ? other.size_ : size_;
        error_ = error_ != 0 ? error_ : other.error_;
        return *this;
    }

    std::array<uint64_t, 32> counts_{};
    std::size_t size_ = 0;
    int error_ = 0;
};

/// Counts the thread that creates it, and only that thread may use it. A thread has one set at a time, so
/// creating another Counters unbinds this one.
class Counters {
public:
    explicit Counters(const std::vector<std::string>& events,
                      uint_t modes = CPC_COUNT_USER | CPC_COUNT_SYSTEM)
        : cpc_(cpc_open(CPC_VER_CURRENT)), size_(events.size()) {
        if (!cpc_) {
            throw std::system_error(errno, std::generic_category(), "cpc_open");
        }
        cpc_seterrhndlr(handle(), keep_message);
        set_ = cpc_set_create(handle());
        check(set_ != nullptr);
        for (const std::string& event : events) {
            check(cpc_set_add_request(handle(), set_, event.c_str(), 0, modes, 0, nullptr) >= 0);
        }
        buffer_ = cpc_buf_create(handle(), set_);
        check(buffer_ != nullptr && cpc_bind_curlwp(handle(), set_, 0) == 0);
    }

    Counts sample() {
        Counts counts;
        check(cpc_set_sample(handle(), set_, buffer_) == 0);
        for (; counts.size_ < size_; ++counts.size_) {
            cpc_buf_get(handle(), buffer_, static_cast<int>(counts.size_), &counts.counts_[counts.size_]);
        }
        return counts;
    }

    void disable() { check(cpc_disable(own_handle()) == 0); }
    void enable() { check(cpc_enable(own_handle()) == 0); }
    /// Puts the counts back to zero.
    void restart() { check(cpc_set_restart(handle(), set_) == 0); }

    /// For the rest of the C interface.
    cpc_t* handle() const noexcept { return cpc_.get(); }
    cpc_set_t* set() const noexcept { return set_; }

private:
    struct Close {
        void operator()(cpc_t* handle) const noexcept { cpc_close(handle); }
    };

    static void keep_message(const char* /*function*/, int /*subcode*/, const char* format,
                             va_list arguments) {
        std::vsnprintf(message_, sizeof message_, format, arguments);
        message_[strcspn(message_, "\n")] = '\0';
    }

    static void check(bool succeeded) {
        if (!succeeded) {
            throw std::system_error(errno, std::generic_category(), message_);
        }
    }

    /// The handle, once it is checked that this object's set is still the calling thread's.
    cpc_t* own_handle() const {
        check(cpc_set_source(handle(), set_) != nullptr);
        return handle();
    }

    static inline thread_local char message_[1024];

    std::unique_ptr<cpc_t, Close> cpc_;
    cpc_set_t* set_ = nullptr;
    cpc_buf_t* buffer_ = nullptr;
    std::size_t size_;
};

/// Adds to `total` what the thread counts while the Scope exists. Scopes may nest.
class Scope {
public:
    Scope(Counters& counters, Counts& total)
        : counters_(counters), total_(total), start_(counters.sample()) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

    ~Scope() {
        try {
            total_ += counters_.sample() - start_;
        } catch (const std::system_error& error) {
            total_.error_ = error.code().value();
        }
    }

private:
    Counters& counters_;
    Counts& total_;
    Counts start_;
};

}  // namespace libcpc

#endif
