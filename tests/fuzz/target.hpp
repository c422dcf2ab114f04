#pragma once

#include <cstdlib>
#include <string>

namespace cpc::fuzz {

/// Each target defines this. It may throw Error, which is how a parser refuses; anything else is a finding.
void try_input(const std::string& input);

inline void require(bool holds) {
    if (!holds) {
        std::abort();
    }
}

}  // namespace cpc::fuzz
