#pragma once

#include <sys/types.h>

#include <ctime>
#include <optional>
#include <string>

#include "profiling/unwind/symbol_table.hpp"

namespace cpc::client {

/// The file in which a process names the code that it compiles: /tmp/perf-PID.map, as the process sees both.
class JitMap {
public:
    /// While the process lives, since its /tmp may be its own.
    explicit JitMap(pid_t pid);

    /// The first call reads the file, so it comes after the last sample.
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
