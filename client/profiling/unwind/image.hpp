#pragma once

#include <memory>
#include <string>
#include <vector>

#include "profiling/unwind/rule.hpp"
#include "profiling/unwind/symbol_table.hpp"

struct Dwarf;

namespace cpc::client {

/// An executable or shared library, parsed on first use. Addresses are the file's own virtual addresses, not
/// a process's. A missing or damaged part gives no symbol and no rule.
class Image {
public:
    /// `file` may be empty.
    Image(std::string path, Descriptor file);

    /// Unique among all images, past and present.
    std::uint64_t id() const { return id_; }
    const std::string& path() const { return path_; }
    bool readable() { return static_cast<bool>(contents().file); }

    std::uint64_t address_of(std::uint64_t file_offset);
    Symbol symbol_at(std::uint64_t address) { return contents().symbols.at(address); }
    RuleInRange rule_at(std::uint64_t address);
    /// The file to read line tables from: the debug file, or else the image itself.
    Elf* debug_information();

private:
    struct Segment {
        AddressRange addresses;
        std::uint64_t offset = 0;
    };
    struct Contents {
        ElfFile file;
        ElfFile debug_file;
        std::vector<Segment> segments;
        std::uint64_t entry = 0;
        SymbolTable symbols;
        std::shared_ptr<Dwarf_CFI_s> eh_frame;
        /// Opened only if there is a .debug_frame, since libdw then reads every debug section.
        std::shared_ptr<Dwarf> dwarf;
    };

    Contents& contents();
    std::optional<AddressRange> signal_return_at(std::uint64_t address);

    std::uint64_t id_;
    std::string path_;
    Descriptor unparsed_;
    std::optional<Contents> contents_;
};

}  // namespace cpc::client
