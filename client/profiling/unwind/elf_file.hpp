#pragma once

#include <fcntl.h>

#include <memory>
#include <string>
#include <string_view>

#include "base/file.hpp"

struct Elf;

namespace cpc::client {

/// Opens a path that another user may control, but never a device or a FIFO. `flags` may be O_NOFOLLOW.
Descriptor open_regular_file(const std::string& path, int directory = AT_FDCWD, int flags = 0);

/// An ELF file. It is read rather than mapped, so that truncating the file cannot raise SIGBUS.
class ElfFile {
public:
    ElfFile() = default;
    /// The object tests false unless `file` is ELF, with symbols and an unwind table small enough to read.
    explicit ElfFile(Descriptor file);

    explicit operator bool() const { return elf_ != nullptr; }
    Elf* get() const { return elf_.get(); }
    std::string read(std::uint64_t offset, std::size_t size) const;
    /// The uncompressed size of the sections whose names start with `prefix`.
    std::uint64_t bytes_in(std::string_view prefix) const;
    bool is_small(std::string_view prefix) const;

    /// Finds the separate debug file, by build id or debug link. `path` is the path of this file.
    ElfFile debug_file(const std::string& path) const;

private:
    bool tables_fit() const;
    std::string_view build_id() const;
    std::uint32_t checksum() const;

    Descriptor file_;
    std::shared_ptr<Elf> elf_;
};

}  // namespace cpc::client
