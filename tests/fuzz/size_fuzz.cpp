#include "base/units.hpp"
#include "target.hpp"

void cpc::fuzz::try_input(const std::string& input) {
    const std::uint64_t bytes = parse_bytes(input);
    require(parse_bytes(std::to_string(bytes)) == bytes);
}
