#include "base/file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>

#include "base/error.hpp"

namespace cpc {

Descriptor::~Descriptor() {
    if (fd_ >= 0) {
        close(fd_);
    }
}

Mapping::Mapping(int fd, std::size_t bytes, int protection, const std::string& what) : bytes_(bytes) {
    void* data = mmap(nullptr, bytes, protection, MAP_SHARED, fd, 0);
    if (data == MAP_FAILED) {
        throw Error::from_errno("map " + what);
    }
    data_ = static_cast<std::byte*>(data);
}

Mapping::~Mapping() {
    if (data_ != nullptr) {
        munmap(data_, bytes_);
    }
}

std::optional<std::string> read_text(const std::string& path) {
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) {
        return std::nullopt;
    }
    std::string text;
    std::array<char, 4096> block{};
    while (const ssize_t got = read(file.get(), block.data(), block.size())) {
        if (got < 0) {
            return std::nullopt;
        }
        text.append(block.data(), got);
    }
    if (text.ends_with('\n')) {
        text.pop_back();
    }
    return text;
}

void raise_descriptor_limit() {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace cpc
