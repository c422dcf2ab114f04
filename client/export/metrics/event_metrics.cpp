#include "export/metrics/event_metrics.hpp"

#include <cpc/query.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "base/text.hpp"
#include "pmu/portable_events.hpp"

namespace cpc::client {
namespace {

/// Prometheus's conventions read these words as units or types, as in IDQ:MS_UOPS.
bool reserved_in_metric_names(const std::string& word) {
    static const auto reserved =
        split("s ms us ns sec b kb mb gb tb pb m h d bits counter gauge summary histogram", ' ');
    return std::ranges::count(reserved, word) != 0;
}

/// A reserved word is joined to its neighbour.
std::string metric_words(std::string name) {
    for (char& letter : name) {
        const auto byte = static_cast<unsigned char>(letter);
        letter = std::isalnum(byte) != 0 ? static_cast<char>(std::tolower(byte)) : '_';
    }
    std::string words;
    std::string word;
    for (const std::string& piece : split(name, '_')) {
        word += piece;
        if (!word.empty() && !reserved_in_metric_names(word)) {
            words += (words.empty() ? "" : "_") + word;
            word.clear();
        }
    }
    return words + word;
}

}  // namespace

std::vector<EventMetric> event_metrics(const std::vector<EventStatus>& events) {
    std::vector<EventMetric> metrics;
    std::set<std::string> taken;
    for (const EventStatus& status : events) {
        const std::string& event = status.name;
        const std::size_t column = metrics.size();
        const std::size_t colon = std::min(event.find(':'), event.size());
        std::string base = event.substr(0, colon);
        // Hosts that spell one event in two ways still share its families.
        if (const PortableEvent* portable = is_builtin(event) ? nullptr : find_portable_event(base)) {
            base = portable->name;
        }
        const bool nanoseconds = status.is_time();
        std::string stem = is_builtin(event) && nanoseconds ? event.substr(0, event.find("-time"))
                                                            : metric_words(base + event.substr(colon));
        if (!taken.insert(stem).second) {
            stem += "_x" + to_hex(event);
        }
        metrics.push_back({.event = event,
                           .column = column,
                           .stem = nanoseconds ? stem + "_seconds" : stem,
                           .nanoseconds = nanoseconds,
                           .charged = status.charged,
                           .estimated = status.estimated});
    }
    return metrics;
}

}  // namespace cpc::client
