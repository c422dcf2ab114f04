#include "cli/times.hpp"
#include "target.hpp"

void cpc::fuzz::try_input(const std::string& input) {
    client::parse_time(input, WallTime(std::chrono::seconds(1'796'126'400)));
}
