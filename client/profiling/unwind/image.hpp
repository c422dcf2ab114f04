#pragma once

#include <memory>
#include <string>
#include <vector>

#include "profiling/unwind/rule.hpp"
#include "profiling/unwind/symbol_table.hpp"

struct Dwarf;

namespace cpc::client {

/// A file that processes execute. Its addresses are those that its own tables use. Whatever is missing or
/// damaged gives no symbol and no rule. It is parsed when it is first asked.
class Image {
public:
    /// `file` may be empty.
    Image(std::string path, Descriptor file);

    /// Never that of another image.
    std::uint64_t id() const { return id_; }
    const std::string& path() const { return path_; }
    bool readable() { return static_cast<bool>(contents().file); }

    std::uint64_t address_of(std::uint64_t file_offset);
    Symbol symbol_at(std::uint64_t address) { return contents().symbols.at(address); }
    RuleInRange rule_at(std::uint64_t address);
    /// The file that would have its line tables.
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
        /// Only where there is a .debug_frame, since it reads all of the debug sections.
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
