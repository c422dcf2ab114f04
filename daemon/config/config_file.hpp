#pragma once

#include <map>
#include <string>

namespace cpc {

struct GivenValue {
    std::string text;   ///< as it would be typed after a flag
    std::string place;  ///< where the user wrote it
};

/// The file's settings by key. Throws Error, which names the line.
std::map<std::string, GivenValue> read_config_file(const std::string& path);

}  // namespace cpc
