#include "profiling/unwind/image.hpp"

#include <elfutils/libdw.h>
#include <gelf.h>

namespace cpc::client {
namespace {

std::uint64_t next_image_id() {
    static std::uint64_t last = 0;
    return ++last;
}

}  // namespace

Image::Image(std::string path, Descriptor file)
    : id_(next_image_id()), path_(std::move(path)), unparsed_(std::move(file)) {}

Image::Contents& Image::contents() {
    if (contents_) {
        return *contents_;
    }
    Contents& parsed = contents_.emplace(Contents{});
    ElfFile file(std::move(unparsed_));
    GElf_Ehdr header;
    if (!file || gelf_getehdr(file.get(), &header) == nullptr) {
        return parsed;
    }
    parsed.file = std::move(file);
    parsed.entry = header.e_entry;
    Elf* elf = parsed.file.get();
    constexpr int max_segments = 256;
    GElf_Phdr segment;
    for (int index = 0; index < max_segments && gelf_getphdr(elf, index, &segment) != nullptr; ++index) {
        if (segment.p_type == PT_LOAD) {
            parsed.segments.push_back(
                {{segment.p_vaddr, segment.p_vaddr + segment.p_filesz}, segment.p_offset});
        }
    }
    // Without segments, file offsets cannot be turned into addresses, and any name found would be wrong.
    if (parsed.segments.empty()) {
        parsed.file = {};
        return parsed;
    }
    parsed.debug_file = parsed.file.debug_file(path_);
    parsed.symbols = symbols_of(parsed.file, parsed.debug_file);
    parsed.eh_frame.reset(dwarf_getcfi_elf(elf), dwarf_cfi_end);
    const ElfFile& debug = parsed.debug_file ? parsed.debug_file : parsed.file;
    // .zdebug sections are refused, because their uncompressed size is not known.
    if (debug.bytes_in(".debug_frame") != 0 && debug.is_small(".debug") && debug.bytes_in(".zdebug") == 0) {
        parsed.dwarf.reset(dwarf_begin_elf(debug.get(), DWARF_C_READ, nullptr), dwarf_end);
    }
    return parsed;
}

Elf* Image::debug_information() {
    const Contents& parsed = contents();
    return parsed.debug_file ? parsed.debug_file.get() : parsed.file.get();
}

std::uint64_t Image::address_of(std::uint64_t file_offset) {
    for (const Segment& segment : contents().segments) {
        const std::uint64_t address = segment.addresses.start + (file_offset - segment.offset);
        if (segment.addresses.contains(address)) {
            return address;
        }
    }
    return 0;
}

// Recognises the sigreturn trampoline by its instructions, since arm64's vDSO and musl have no unwind table
// for it. The range begins a byte early, because a return address is looked up at address - 1.
std::optional<AddressRange> Image::signal_return_at(std::uint64_t address) {
    constexpr std::size_t size = arch::signal_return_code.size();
    for (const Segment& segment : contents().segments) {
        if (!segment.addresses.contains(address)) {
            continue;
        }
        const std::uint64_t from = address - std::min(address - segment.addresses.start, size - 1);
        const std::string code = contents().file.read(segment.offset + (from - segment.addresses.start),
                                                      address + 1 - from + size);
        if (const std::size_t at = code.find(arch::signal_return_code); at != std::string::npos) {
            return AddressRange{from + at - 1, from + at + size};
        }
    }
    return std::nullopt;
}

RuleInRange Image::rule_at(std::uint64_t address) {
    const Contents& parsed = contents();
    if (!parsed.file) {
        return {{}, frame_chain_rule};
    }
    for (Dwarf_CFI* table : {parsed.eh_frame.get(), dwarf_getcfi(parsed.dwarf.get())}) {
        if (const auto found = rule_in_table(table, address)) {
            return *found;
        }
    }
    if (const auto range = signal_return_at(address)) {
        return {*range, {UnwindRule::signal}};
    }
    // The dynamic linker's first instructions have no table.
    constexpr std::uint64_t start_up_bytes = 64;
    const bool first = parsed.entry != 0 && address - parsed.entry < start_up_bytes;
    // libdw does not tell how far a gap in the tables reaches.
    return {{address, address + 1}, first ? UnwindRule{UnwindRule::outermost} : frame_chain_rule};
}

}  // namespace cpc::client
