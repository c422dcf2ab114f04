#include "pmu/event.hpp"

#include <charconv>
#include <tuple>

#include "base/count.hpp"
#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "pmu/native_events.hpp"
#include "pmu/portable_events.hpp"

namespace cpc {
namespace {

constexpr std::size_t longest_name = 255;
constexpr const char* see_list = " `cpc events --all` lists the names.";

/// A name, less the :u and :k at its end.
struct Spelling {
    std::string base;
    bool user = false;
    bool kernel = false;
};

Spelling take_modes(const std::string& name) {
    Spelling spelling{.base = name};
    for (std::size_t colon = name.rfind(':'); colon != std::string::npos; colon = spelling.base.rfind(':')) {
        const std::string modes = spelling.base.substr(colon + 1);
        if (modes != "u" && modes != "k" && modes != "uk" && modes != "ku") {
            break;
        }
        spelling.user |= modes != "k";
        spelling.kernel |= modes != "u";
        spelling.base.resize(colon);
    }
    if (!spelling.user && !spelling.kernel) {
        spelling.user = spelling.kernel = true;
    }
    return spelling;
}

[[noreturn]] void refuse(const std::string& name, const std::string& cause, const std::string& remedy) {
    throw Error("count " + quote(name), cause, 0, remedy.substr(remedy.starts_with(' ') ? 1 : 0));
}

EventSpec resolve_tsc(const std::string& sysfs) {
    EventSpec event{.name = "tsc"};
    // The msr PMU's type is given out at boot. Its event 0 is the TSC.
    const auto type = parse_count(read_text(sysfs + "/bus/event_source/devices/msr/type").value_or(""));
    event.type = static_cast<std::uint32_t>(type.value_or(0));
    if (!type) {
        event.absent = "this machine has no msr PMU";
    }
    return event;
}

EventSpec resolve_raw(const std::string& name, std::string_view base) {
    EventSpec event{.type = PERF_TYPE_RAW, .hardware = true};
    base.remove_prefix(base.starts_with("r0x") ? 3 : 1);
    if (std::from_chars(base.begin(), base.end(), event.config, 16).ec != std::errc()) {
        refuse(name, "a raw code has at most 64 bits", "Give up to 16 hexadecimal digits, as in r1a8.");
    }
    return event;
}

std::vector<std::string> known_names() {
    std::vector<std::string> names = {"tsc"};
    for (const PortableEvent& event : portable_events()) {
        names.push_back(event.name);
        names.insert(names.end(), event.aliases.begin(), event.aliases.end());
    }
    for (NativeEvent& event : native_events()) {
        names.push_back(std::move(event.name));
    }
    return names;
}

EventSpec resolve_native(const std::string& name, const Spelling& spelling) {
    const std::string head = spelling.base.substr(0, spelling.base.find(':'));
    if (head == "tsc" || is_raw_code(head) || find_portable_event(head) != nullptr) {
        refuse(name, "unknown modifier " + quote(spelling.base.substr(head.size())),
               "Use :u for user mode or :k for kernel mode.");
    }
    const NativeEncoding native = encode_native_event(spelling.base, spelling.user, spelling.kernel);
    if (!native.fault.empty()) {
        refuse(name, native.fault, (native.misspelt ? suggest(spelling.base, known_names()) : "") + see_list);
    }
    return native.event;
}

}  // namespace

bool is_clock(const EventSpec& event) {
    if (event.type != PERF_TYPE_SOFTWARE) {
        return !event.hardware;
    }
    return event.config == PERF_COUNT_SW_CPU_CLOCK || event.config == PERF_COUNT_SW_TASK_CLOCK;
}

EventSpec resolve_event(const std::string& name, const std::string& sysfs) {
    if (name.size() > longest_name) {
        refuse(name.substr(0, 20) + "...", "a name has at most " + std::to_string(longest_name) + " bytes",
               see_list);
    }
    const Spelling spelling = take_modes(name);
    EventSpec event;
    if (spelling.base == "tsc") {
        event = resolve_tsc(sysfs);
    } else if (const PortableEvent* portable = find_portable_event(spelling.base)) {
        event = {.type = portable->type,
                 .config = portable->config,
                 .hardware = portable->type != PERF_TYPE_SOFTWARE};
    } else if (is_raw_code(spelling.base)) {
        event = resolve_raw(name, spelling.base);
    } else {
        event = resolve_native(name, spelling);
    }
    event.name = name;
    event.exclude_user |= !spelling.user;
    event.exclude_kernel |= !spelling.kernel;
    if (event.exclude_user && event.exclude_kernel) {
        refuse(name, "it leaves out both user and kernel mode", "Give :u or :k once, at the end.");
    }
    // The kernel refuses a mode for tsc. For its own clocks it accepts one, and then ignores it.
    if ((event.exclude_user || event.exclude_kernel) && is_clock(event)) {
        refuse(name, "a clock cannot tell user mode from kernel mode", "Leave out the modifier.");
    }
    return event;
}

bool is_raw_code(const std::string& word) {
    const std::size_t digits = word.starts_with("r0x") ? 3 : 1;
    return word.starts_with('r') && word.size() > digits &&
           word.find_first_not_of("0123456789abcdefABCDEF", digits) == std::string::npos;
}

bool same_event(const EventSpec& first, const EventSpec& second) {
    const auto identity = [](const EventSpec& event) {
        // `hardware` tells cycles from a tsc that has no PMU, and so no type.
        return std::tie(event.type, event.config, event.config1, event.exclude_user, event.exclude_kernel,
                        event.hardware);
    };
    return identity(first) == identity(second);
}

perf_event_attr attributes_of(const EventSpec& event) {
    perf_event_attr attributes{};
    attributes.size = sizeof(attributes);
    attributes.type = event.type;
    attributes.config = event.config;
    attributes.config1 = event.config1;
    attributes.exclude_user = event.exclude_user;
    attributes.exclude_kernel = event.exclude_kernel;
    // Neither :u nor :k includes a hypervisor that runs beneath the kernel.
    attributes.exclude_hv = event.exclude_user || event.exclude_kernel;
    // Otherwise KVM's guests lose the counter, and those with a mediated PMU cannot start.
    attributes.exclude_guest = event.hardware;
    attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    return attributes;
}

}  // namespace cpc
