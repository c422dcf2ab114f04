#include "config/config_file.hpp"
#include "config/settings.hpp"
#include "target.hpp"

void cpc::fuzz::try_input(const std::string& input) {
    const auto given = parse_config_file(input, "cpcd.toml");
    Config config;
    std::size_t applied = 0;
    for (const Setting& setting : settings()) {
        if (const auto value = given.find(setting.key); value != given.end()) {
            setting.apply(config, value->second.text);
            ++applied;
        }
    }
    require(applied == given.size());
}
