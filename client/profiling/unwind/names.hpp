// Looks up names and source lines, after sampling has ended. A hostile file can crash or hang the demangler
// and libdw, so they run in a child process. After a failure a name stays mangled, or a line unknown.
#pragma once

#include "profiling/unwind/procedures.hpp"

namespace cpc::client {

struct ProcedureName {
    /// A path, "[kernel]" or "[jit]"; empty for a pseudo-frame.
    std::string image;
    std::optional<std::string> symbol;
    bool in_kernel = false;

    std::string file_name() const { return image.substr(image.rfind('/') + 1); }
    /// The text of this procedure's frame in a stack.
    std::string frame_text() const;
};

struct ProcedureNames {
    std::vector<ProcedureName> by_id;
    /// Why some procedures have no name.
    std::vector<std::string> notes;
};

ProcedureNames names_of(const Procedures& procedures);

struct SourceLine {
    std::string file;
    std::int64_t line = 0;

    auto operator<=>(const SourceLine&) const = default;
};

/// The source line of each address, where known.
std::vector<std::optional<SourceLine>> source_lines(Image& image,
                                                    const std::vector<std::uint64_t>& addresses);

}  // namespace cpc::client
