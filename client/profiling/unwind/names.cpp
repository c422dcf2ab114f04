#include "profiling/unwind/names.hpp"

#include <cxxabi.h>
#include <elfutils/libdw.h>

#include <cstdlib>
#include <set>

#include "base/count.hpp"
#include "base/text.hpp"
#include "system/isolation.hpp"

namespace cpc::client {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t longest_symbol = 4096;

void demangle(std::vector<ProcedureName>& names) {
    std::vector<std::string*> mangled;
    for (ProcedureName& name : names) {
        if (!name.image.empty() && name.symbol && name.symbol->starts_with("_Z")) {
            mangled.push_back(&*name.symbol);
        }
    }
    const std::vector<std::string> plain = compute_in_child(mangled.size(), 1s, [&](std::size_t index) {
        const std::unique_ptr<char, void (*)(void*)> text(
            abi::__cxa_demangle(mangled[index]->c_str(), nullptr, nullptr, nullptr), free);
        return text ? std::string(text.get(), strnlen(text.get(), longest_symbol)) : "";
    });
    for (std::size_t index = 0; index < plain.size(); ++index) {
        if (!plain[index].empty()) {
            *mangled[index] = plain[index];
        }
    }
}

std::optional<std::string> text_of(const Symbol& symbol) {
    return symbol.name.empty() ? std::nullopt
                               : std::optional<std::string>(symbol.name.substr(0, longest_symbol));
}

/// Indexes compilation units by address. libdw's own lookup needs .debug_aranges, which clang omits.
class LineTables {
public:
    explicit LineTables(Elf* elf) : dwarf_(dwarf_begin_elf(elf, DWARF_C_READ, nullptr), dwarf_end) {
        Dwarf_Die unit;
        for (Dwarf_CU* at = nullptr;
             dwarf_get_units(dwarf_.get(), at, &at, nullptr, nullptr, &unit, nullptr) == 0;) {
            Dwarf_Addr base = 0;
            AddressRange range;
            for (ptrdiff_t next = 0;
                 (next = dwarf_ranges(&unit, next, &base, &range.start, &range.end)) > 0;) {
                // Code that the linker has dropped stays at 0.
                if (range.start != 0) {
                    by_end_.try_emplace(range.end, range.start, unit);
                }
            }
        }
    }

    /// "LINE FILE", or nothing.
    std::string at(std::uint64_t address) {
        const auto found = by_end_.upper_bound(address);
        Dwarf_Line* line = found != by_end_.end() && found->second.first <= address
                               ? dwarf_getsrc_die(&found->second.second, address)
                               : nullptr;
        const char* file = dwarf_linesrc(line, nullptr, nullptr);
        int number = 0;
        return file != nullptr && dwarf_lineno(line, &number) == 0 ? std::to_string(number) + ' ' + file : "";
    }

private:
    std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf_;
    std::map<std::uint64_t, std::pair<std::uint64_t, Dwarf_Die>> by_end_;
};

}  // namespace

std::string ProcedureName::frame_text() const {
    if (symbol) {
        return in_kernel ? *symbol + "_[k]" : *symbol;
    }
    return image.starts_with('[') ? image : '[' + file_name() + ']';
}

ProcedureNames names_of(const Procedures& procedures) {
    ProcedureNames names;
    std::set<std::string> notes;
    std::string kallsyms;
    std::optional<SymbolTable> kernel;
    for (const auto& [what] : procedures.all()) {
        if (const auto* code = std::get_if<Procedure::InImage>(&what)) {
            names.by_id.push_back({code->image->path(), text_of(code->symbol)});
            if (!code->image->readable()) {
                notes.insert(quote(code->image->path()) +
                             " is gone, closed to this user or damaged, so its code has no names.");
            }
        } else if (const auto* compiled = std::get_if<Procedure::InJit>(&what)) {
            names.by_id.push_back({"[jit]", text_of(compiled->map->symbols().at(compiled->address))});
            if (compiled->map->symbols().empty()) {
                notes.insert(
                    "Compiled code has no names without a /tmp/perf-PID.map of its process's own. Give Java "
                    "-XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, or run "
                    "`jcmd PID Compiler.perfmap` before the end.");
            }
        } else if (const auto* in_kernel = std::get_if<Procedure::InKernel>(&what)) {
            if (!kernel) {
                kernel = kernel_symbols_in(kallsyms = read_text("/proc/kallsyms").value_or(""));
            }
            names.by_id.push_back({"[kernel]", text_of(kernel->at(in_kernel->address)), true});
            if (kernel->empty()) {
                notes.insert(
                    "The kernel's code has no names, since /proc/kallsyms hides addresses from this user.");
            }
        } else {
            names.by_id.push_back({"", std::get<std::string>(what)});
        }
    }
    demangle(names.by_id);
    constexpr std::size_t max_notes = 10;
    names.notes.assign(notes.rbegin(), std::next(notes.rbegin(), std::min(notes.size(), max_notes)));
    return names;
}

std::vector<std::optional<SourceLine>> source_lines(Image& image,
                                                    const std::vector<std::uint64_t>& addresses) {
    std::vector<std::optional<SourceLine>> lines(addresses.size());
    if (!image.readable()) {
        return lines;
    }
    std::optional<LineTables> tables;
    const std::vector<std::string> results = compute_in_child(addresses.size(), 30s, [&](std::size_t index) {
        return (tables ? *tables : tables.emplace(image.debug_information())).at(addresses[index]);
    });
    for (std::size_t index = 0; index < results.size(); ++index) {
        const std::size_t blank = results[index].find(' ');
        if (const auto number = parse_count(results[index].substr(0, blank)); number > 0) {
            lines[index] = {results[index].substr(blank + 1), static_cast<std::int64_t>(*number)};
        }
    }
    return lines;
}

}  // namespace cpc::client
