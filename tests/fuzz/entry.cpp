#include <cstdint>

#include "base/error.hpp"
#include "target.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses the name.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    try {
        cpc::fuzz::try_input(std::string(data, size));
    } catch (const cpc::Error& error) {
        cpc::fuzz::require(*error.what() != '\0');
    }
    return 0;
}
