#pragma once

#include <fcntl.h>

#include <memory>
#include <string>
#include <string_view>

#include "base/file.hpp"

struct Elf;

namespace cpc::client {

/// For a path that another user controls: a device or a FIFO is not even opened. `flags` may be O_NOFOLLOW.
Descriptor open_regular_file(const std::string& path, int directory = AT_FDCWD, int flags = 0);

/// It is read and not mapped, so that cutting it short cannot raise SIGBUS.
class ElfFile {
public:
    ElfFile() = default;
    /// False unless it is an ELF file whose symbols and unwind table are small enough to read.
    explicit ElfFile(Descriptor file);

    explicit operator bool() const { return elf_ != nullptr; }
    Elf* get() const { return elf_.get(); }
    std::string read(std::uint64_t offset, std::size_t size) const;
    /// Of the sections whose names begin so, once inflated.
    std::uint64_t bytes_in(std::string_view prefix) const;
    bool is_small(std::string_view prefix) const;

    /// The file with its symbols and lines, by build id or debug link. `path` is this one's.
    ElfFile debug_file(const std::string& path) const;

private:
    bool tables_fit() const;
    std::string_view build_id() const;
    std::uint32_t checksum() const;

    Descriptor file_;
    std::shared_ptr<Elf> elf_;
};

}  // namespace cpc::client
