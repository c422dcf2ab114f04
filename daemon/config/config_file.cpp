#include "config/config_file.hpp"

#include <algorithm>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/toml_file.hpp"
#include "config/settings.hpp"

namespace cpc {
namespace {

std::string text_of(const toml::node& value, const std::string& place, bool takes_pairs = false) {
    if (const auto* text = value.as_string()) {
        return text->get();
    }
    if (const auto* number = value.as_integer()) {
        return std::to_string(number->get());
    }
    if (const auto* number = value.as_floating_point()) {
        return std::to_string(number->get());
    }
    std::string joined;
    const auto add = [&](const std::string& item) { joined += (joined.empty() ? "" : ",") + item; };
    if (const auto* list = value.as_array()) {
        for (const toml::node& item : *list) {
            add(text_of(item, place));
        }
    } else if (const auto* table = value.as_table(); table != nullptr && takes_pairs) {
        for (const auto& [key, item] : *table) {
            add(std::string(key.str()) + "=" + text_of(item, place));
        }
    } else {
        throw Error("use the value", "it must be a string, a number or a list of those").within(place);
    }
    return joined;
}

}  // namespace

std::map<std::string, GivenValue> parse_config_file(const std::string& text, const std::string& path) {
    const auto line_of = [&](const toml::source_region& source) {
        return path + ":" + std::to_string(source.begin.line);
    };
    const toml::table table = parse_toml(text, path);
    std::vector<std::string> keys;
    for (const Setting& setting : settings()) {
        keys.push_back(setting.key);
    }
    std::map<std::string, GivenValue> given;
    for (const auto& [typed, value] : table) {
        const std::string key(typed.str());
        if (std::ranges::find(keys, key) == keys.end()) {
            throw Error("use the key " + quote(key), "there is no such setting", 0,
                        "The keys are the flags in `cpcd --help`." + suggest(key, keys))
                .within(line_of(typed.source()));
        }
        const std::string place = line_of(typed.source()) + ": " + key;
        given[key] = {text_of(value, place, key == "core-weights"), place};
    }
    return given;
}

}  // namespace cpc
