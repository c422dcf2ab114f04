#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <utility>

namespace cpc {

/// Owns a file descriptor.
class Descriptor {
public:
    Descriptor() = default;
    explicit Descriptor(int fd) : fd_(fd) {}
    Descriptor(Descriptor&& other) noexcept : fd_(other.release()) {}
    Descriptor& operator=(Descriptor&& other) noexcept {
        std::swap(fd_, other.fd_);
        return *this;
    }
    ~Descriptor();

    int get() const { return fd_; }
    int release() { return std::exchange(fd_, -1); }
    explicit operator bool() const { return fd_ >= 0; }

private:
    int fd_ = -1;
};

/// Owns a shared mapping of the start of a file.
class Mapping {
public:
    Mapping() = default;
    /// `what` names the file in the Error that a failure throws.
    Mapping(int fd, std::size_t bytes, int protection, const std::string& what);
    Mapping(Mapping&& other) noexcept : data_(std::exchange(other.data_, nullptr)), bytes_(other.bytes_) {}
    Mapping& operator=(Mapping&& other) noexcept {
        std::swap(data_, other.data_);
        std::swap(bytes_, other.bytes_);
        return *this;
    }
    ~Mapping();

    template <class T>
    T* at(std::size_t offset = 0) const {
        return reinterpret_cast<T*>(data_ + offset);
    }

private:
    std::byte* data_ = nullptr;
    std::size_t bytes_ = 0;
};

/// The text of a small file such as those in /proc and /sys, less its last newline. Empty if unreadable.
std::optional<std::string> read_text(const std::string& path);

/// Raises the soft limit on open descriptors to the hard limit.
void raise_descriptor_limit();

}  // namespace cpc
