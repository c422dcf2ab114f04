#pragma once

#include <string_view>
#include <vector>

#include "profiling/unwind/elf_file.hpp"
#include "profiling/unwind/interval_cache.hpp"

namespace cpc::client {

struct Symbol {
    AddressRange range;
    /// Mangled. It lasts as long as the file or the text that it was read from.
    std::string_view name;
};

class SymbolTable {
public:
    SymbolTable() = default;
    /// Of several that start together, the first is kept. Each ends where the next starts, at the latest.
    explicit SymbolTable(std::vector<Symbol> symbols);

    /// Between symbols, the gap, with no name.
    Symbol at(std::uint64_t address) const;
    bool empty() const { return symbols_.empty(); }

private:
    std::vector<Symbol> symbols_;
};

/// The functions of a program and of its debug file. Either may be missing.
SymbolTable symbols_of(const ElfFile& file, const ElfFile& debug_file);

/// From the text of /proc/kallsyms.
SymbolTable kernel_symbols_in(std::string_view text);

/// From a perf map: lines of "START SIZE NAME", of which later ones replace those that they overlap.
SymbolTable jit_symbols_in(std::string_view text);

}  // namespace cpc::client
