#pragma once

#include <sys/types.h>

#include <ctime>
#include <optional>
#include <string>

#include "profiling/unwind/symbol_table.hpp"

namespace cpc::client {

/// A JIT compiler's list of symbols: /tmp/perf-PID.map, in the process's own mount and pid namespaces.
class JitMap {
public:
    /// Construct this while the process lives, since the process may have a private /tmp.
    explicit JitMap(pid_t pid);

    /// The first call reads the file, so call this only after the last sample.
    const SymbolTable& symbols();

private:
    Descriptor folder_;
    std::string name_;
    uid_t owner_;
    std::time_t started_;
    std::string text_;
    std::optional<SymbolTable> symbols_;
};

}  // namespace cpc::client
