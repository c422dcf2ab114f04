#pragma once

#include <map>
#include <string>

namespace cpc {

struct GivenValue {
    std::string text;   ///< as it would be typed after a flag
    std::string place;  ///< where the user wrote it
};

/// The settings in a configuration file's text, by key. Throws Error, which names `path` and the line.
std::map<std::string, GivenValue> parse_config_file(const std::string& text, const std::string& path);

}  // namespace cpc
