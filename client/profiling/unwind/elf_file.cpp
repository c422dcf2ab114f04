#include "profiling/unwind/elf_file.hpp"

#include <elfutils/libdwelf.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "base/text.hpp"

namespace cpc::client {
namespace {

/// libelf reads a section whole, and a sparse file may claim any size.
constexpr std::uint64_t max_table_bytes = std::uint64_t{512} << 20;

/// Calls `take` with each section's header, and a function that returns the section's uncompressed size.
template <class Take>
void for_each_section(Elf* elf, Take take) {
    for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
        GElf_Shdr header{};
        GElf_Chdr packed{};
        gelf_getshdr(section, &header);
        take(header, [&] {
            const bool inflates = (header.sh_flags & SHF_COMPRESSED) != 0 &&
                                  header.sh_size <= max_table_bytes &&
                                  gelf_getchdr(section, &packed) != nullptr;
            return std::min(std::max(header.sh_size, inflates ? packed.ch_size : 0), max_table_bytes + 1);
        });
    }
}

}  // namespace

Descriptor open_regular_file(const std::string& path, int directory, int flags) {
    const Descriptor place(openat(directory, path.c_str(), O_PATH | O_CLOEXEC | flags));
    struct stat status {};
    if (!place || fstat(place.get(), &status) != 0 || !S_ISREG(status.st_mode)) {
        return {};
    }
    const std::string again = "/proc/self/fd/" + std::to_string(place.get());
    return Descriptor(open(again.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
}

ElfFile::ElfFile(Descriptor file) : file_(std::move(file)) {
    elf_version(EV_CURRENT);
    elf_.reset(file_ ? elf_begin(file_.get(), ELF_C_READ, nullptr) : nullptr, elf_end);
    if (elf_kind(get()) != ELF_K_ELF || !tables_fit()) {
        elf_.reset();
    }
}

bool ElfFile::tables_fit() const {
    std::size_t sections = 0;
    std::uint64_t bytes = 0;
    for_each_section(get(), [&](const GElf_Shdr& header, auto size) {
        ++sections;
        const unsigned type = header.sh_type;
        bytes +=
            type == SHT_STRTAB || type == SHT_SYMTAB || type == SHT_DYNSYM || type == SHT_NOTE ? size() : 0;
    });
    // With no sections, libdw reads all of the file to find its unwind table.
    return sections != 0 ? bytes <= max_table_bytes && is_small(".eh_frame") && is_small(".gnu_debuglink")
                         : read(max_table_bytes, 1).empty();
}

std::uint64_t ElfFile::bytes_in(std::string_view prefix) const {
    std::size_t names = 0;
    elf_getshdrstrndx(get(), &names);
    std::uint64_t bytes = 0;
    for_each_section(get(), [&](const GElf_Shdr& header, auto size) {
        const char* name = elf_strptr(get(), names, header.sh_name);
        bytes += name != nullptr && std::strncmp(name, prefix.data(), prefix.size()) == 0 ? size() : 0;
    });
    return bytes;
}

bool ElfFile::is_small(std::string_view prefix) const {
    return bytes_in(prefix) <= max_table_bytes;
}

std::string ElfFile::read(std::uint64_t offset, std::size_t size) const {
    std::string bytes(size, '\0');
    bytes.resize(std::max<ssize_t>(pread(file_.get(), bytes.data(), size, static_cast<off_t>(offset)), 0));
    return bytes;
}

std::string_view ElfFile::build_id() const {
    const void* id = nullptr;
    const ssize_t size = dwelf_elf_gnu_build_id(get(), &id);
    return size > 0 ? std::string_view(static_cast<const char*>(id), size) : std::string_view();
}

std::uint32_t ElfFile::checksum() const {
    constexpr std::size_t block_bytes = 1 << 20;
    constexpr std::uint64_t max_bytes = std::uint64_t{1} << 30;
    uLong sum = 0;
    std::string block;
    for (std::uint64_t at = 0; at < max_bytes && !(block = read(at, block_bytes)).empty();
         at += block.size()) {
        sum = crc32_z(sum, reinterpret_cast<const Bytef*>(block.data()), block.size());
    }
    return static_cast<std::uint32_t>(sum);
}

ElfFile ElfFile::debug_file(const std::string& path) const {
    const std::string root = "/usr/lib/debug";
    std::vector<std::string> places;
    const std::string id = to_hex(build_id());
    if (!id.empty()) {
        places.push_back(root + "/.build-id/" + id.substr(0, 2) + "/" + id.substr(2) + ".debug");
    }
    GElf_Word sum = 0;
    if (const char* name = dwelf_elf_gnu_debuglink(get(), &sum)) {
        const std::string folder = path.substr(0, path.rfind('/') + 1);
        places.insert(places.end(), {folder + name, folder + ".debug/" + name, root + folder + name});
    }
    for (const std::string& place : places) {
        ElfFile found(place == path ? Descriptor() : open_regular_file(place));
        if (found && (id.empty() ? found.checksum() == sum : found.build_id() == build_id())) {
            return found;
        }
    }
    return {};
}

}  // namespace cpc::client
