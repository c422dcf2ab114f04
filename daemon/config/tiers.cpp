#include "config/tiers.hpp"

#include <fmt/format.h>

#include <array>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"

namespace cpc {
namespace {

struct TierSetting {
    const char* key;
    /// The unit that the key's name suggests for a bare number, if any, and that unit's name.
    const char* unit;
    const char* unit_name;
};

constexpr std::array<TierSetting, 4> tier_settings = {{{"keep-intervals", nullptr, nullptr},
                                                       {"keep-minutes", "min", "minutes"},
                                                       {"keep-hours", "h", "hours"},
                                                       {"keep-days", "d", "days"}}};

}  // namespace

Duration parse_tier_age(std::size_t tier, const std::string& text) {
    const std::string_view number = trimmed(text);
    if (!number.empty() && number.find_first_not_of("0123456789.") == std::string_view::npos) {
        const TierSetting& setting = tier_settings.at(tier);
        const std::string advice =
            setting.unit != nullptr
                ? fmt::format(R"(Write "{0}{1}" for {0} {2}. )", number, setting.unit, setting.unit_name)
                : "";
        throw Error("use " + quote(text), "it is an age, and has no unit", 0,
                    advice + "The units are s, min, h, d, w and y.");
    }
    const Duration age = parse_duration(text);
    if (age < std::chrono::seconds(1)) {
        throw Error("use " + quote(text), "it must be at least 1s");
    }
    return age;
}

void check_tier_order(const Retention& retention, const std::map<std::string, GivenValue>& given) {
    for (std::size_t tier = tier_settings.size() - 1; tier > 0; --tier) {
        if (retention.keep[tier] >= retention.keep[tier - 1]) {
            continue;
        }
        std::vector<const char*> longer;
        for (std::size_t finer = 0; finer < tier; ++finer) {
            if (retention.keep[finer] > retention.keep[tier]) {
                longer.push_back(tier_settings[finer].key);
            }
        }
        const char* key = tier_settings[tier].key;
        const GivenValue& value = given.at(key);
        const GivenValue& before = given.at(longer.back());
        throw Error(fmt::format("use {} {} ({})", key, quote(value.text), value.place),
                    fmt::format("it is less than {} {} ({}), and all ages count from when the work was done",
                                longer.back(), quote(before.text), before.place),
                    0,
                    fmt::format("{}Set {} to {} or more, or {} to {} or less.",
                                value.text.ends_with('m') ? "The unit m is minutes, not months. " : "", key,
                                quote(before.text), fmt::join(longer, " and "), quote(value.text)));
    }
}

}  // namespace cpc
