#include "pmu/catalogue.hpp"

#include <algorithm>
#include <cstring>

#include "base/error.hpp"
#include "pmu/native_events.hpp"
#include "pmu/portable_events.hpp"

namespace cpc {
namespace {

const char* portable_kind(std::uint32_t type) {
    if (type == PERF_TYPE_SOFTWARE) {
        return "software";
    }
    return type == PERF_TYPE_HARDWARE ? "generic" : "cache";
}

std::vector<CatalogueEntry> all_entries() {
    std::vector<CatalogueEntry> entries;
    for (const PortableEvent& event : portable_events()) {
        entries.push_back(
            {resolve_event(event.name), portable_kind(event.type), event.description, event.aliases});
    }
    entries.push_back(
        {resolve_event("tsc"), "clock", "Ticks of the time stamp counter, at a fixed frequency"});
    for (const NativeEvent& event : native_events()) {
        entries.push_back({encode_native_event(event.name).event, "native", event.description});
    }
    return entries;
}

bool matches(const CatalogueEntry& entry, const std::string& search) {
    const auto has = [&](const std::string& text) {
        return strcasestr(text.c_str(), search.c_str()) != nullptr;
    };
    return has(entry.event.name) || has(entry.description) || std::ranges::any_of(entry.aliases, has);
}

/// Makes an entry for an event whose spelling is not in the catalogue.
CatalogueEntry entry_for(const EventSpec& event, const std::vector<CatalogueEntry>& entries) {
    const bool raw = is_raw_code(event.name.substr(0, event.name.find(':')));
    EventSpec in_both_modes = event;
    in_both_modes.exclude_user = in_both_modes.exclude_kernel = false;
    for (const CatalogueEntry& entry : entries) {
        if (same_event(entry.event, in_both_modes)) {
            return {event, raw ? "raw" : entry.kind,
                    entry.description + (event.exclude_kernel ? ", in user mode" : "") +
                        (event.exclude_user ? ", in kernel mode" : "")};
        }
    }
    return {event, raw ? "raw" : "native", "See the CPU's manual"};
}

}  // namespace

std::vector<CatalogueEntry> event_catalogue(const std::string& search) {
    const std::vector<CatalogueEntry> entries = all_entries();
    std::vector<CatalogueEntry> found;
    std::ranges::copy_if(entries, std::back_inserter(found),
                         [&](const CatalogueEntry& entry) { return matches(entry, search); });
    try {
        const EventSpec spelt = resolve_event(search);
        if (std::ranges::none_of(
                found, [&](const CatalogueEntry& entry) { return same_event(entry.event, spelt); })) {
            found.insert(found.begin(), entry_for(spelt, entries));
        }
    } catch (const Error&) {
        // `search` need not be an event's name, as long as it matched something.
        if (found.empty()) {
            throw;
        }
    }
    return found;
}

}  // namespace cpc
