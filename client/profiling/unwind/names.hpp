// Turns procedures into text, once the gathering is over. The demangler and libdw's line tables can be made
// to crash or to spin, so they run in a child process, and what they fail at stays as it was.
#pragma once

#include "profiling/unwind/procedures.hpp"

namespace cpc::client {

struct ProcedureName {
    /// A path, "[kernel]" or "[jit]"; empty for a label.
    std::string image;
    std::optional<std::string> symbol;
    bool in_kernel = false;

    std::string file_name() const { return image.substr(image.rfind('/') + 1); }
    /// As a stack shows it.
    std::string frame_text() const;
};

struct ProcedureNames {
    std::vector<ProcedureName> by_id;
    /// Why some have none.
    std::vector<std::string> notes;
};

ProcedureNames names_of(const Procedures& procedures);

struct SourceLine {
    std::string file;
    std::int64_t line = 0;

    auto operator<=>(const SourceLine&) const = default;
};

/// One for each address.
std::vector<std::optional<SourceLine>> source_lines(Image& image,
                                                    const std::vector<std::uint64_t>& addresses);

}  // namespace cpc::client
