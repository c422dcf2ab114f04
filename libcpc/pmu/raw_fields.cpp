#include "pmu/raw_fields.hpp"

#include <glob.h>

#include <memory>
#include <span>

#include "base/file.hpp"
#include "base/text.hpp"
#include "pmu/topology.hpp"

namespace cpc {

RawFields read_raw_fields() {
    glob_t found{};
    const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, globfree);
    glob("/sys/bus/event_source/devices/{cpu,cpu_core,armv[89]*}/format/*", GLOB_BRACE, nullptr, &found);
    RawFields fields;
    for (const std::string path : std::span(found.gl_pathv, found.gl_pathc)) {
        const std::string name = path.substr(path.rfind('/') + 1);
        // As in "config:0-7,32-35". Arm's `long` and `rdpmc` say how to read, not what to count.
        const std::vector<std::string> format = split(read_text(path).value_or(""), ':');
        if (format.size() != 2 || (format[0] != "config" && format[0] != "config1") || name == "event" ||
            name == "long" || name == "rdpmc") {
            continue;
        }
        RawField field{.word = format[0] == "config" ? &EventSpec::config : &EventSpec::config1};
        for (const Cpu bit : parse_cpu_list(format[1])) {
            field.bits |= std::uint64_t{1} << (raw(bit) % 64);
        }
        fields.emplace(name, field);
    }
    return fields;
}

bool set_raw_field(EventSpec& event, const RawField& field, std::uint64_t value) {
    std::uint64_t& word = event.*field.word;
    for (std::uint64_t bit = 1; bit != 0; bit <<= 1) {
        if ((field.bits & bit) != 0) {
            word = (value & 1) != 0 ? word | bit : word & ~bit;
            value >>= 1;
        }
    }
    return value == 0;
}

}  // namespace cpc
