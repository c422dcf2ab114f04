#include "base/units.hpp"
#include "target.hpp"

void cpc::fuzz::try_input(const std::string& input) {
    const Duration duration = parse_duration(input);
    require(duration >= Duration{});
    require(parse_duration(std::to_string(duration.count()) + "ns") == duration);
}
