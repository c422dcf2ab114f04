#include "export/metrics/event_metrics.hpp"

#include <cpc/query.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "base/text.hpp"
#include "pmu/portable_events.hpp"
#include "querying/listing/columns.hpp"

namespace cpc::client {
namespace {

/// Prometheus's conventions read these words as units or types, as in IDQ:MS_UOPS.
bool reserved_in_metric_names(const std::string& word) {
    static const auto reserved =
        split("s ms us ns sec b kb mb gb tb pb m h d bits counter gauge summary histogram", ' ');
    return std::count(reserved.begin(), reserved.end(), word) != 0;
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

std::vector<EventMetric> event_metrics(const std::vector<std::string>& events) {
    static const std::set<std::string> split_among_siblings = {"cycles", "ref-cycles", "bus-cycles", "tsc"};
    std::vector<EventMetric> metrics;
    std::set<std::string> taken;
    for (const std::string& event : events) {
        const std::size_t column = metrics.size();
        const std::size_t colon = std::min(event.find(':'), event.size());
        std::string base = event.substr(0, colon);
        // Hosts that spell one event in two ways still share its families.
        if (const PortableEvent* portable = column > CPCQ_MIGRATIONS ? find_portable_event(base) : nullptr) {
            base = portable->name;
        }
        const bool nanoseconds = style_of(base) == Style::duration;
        std::string stem = column == CPCQ_CPU_TIME ? "cpu" : metric_words(base + event.substr(colon));
        if (!taken.insert(stem).second) {
            stem += "_x" + to_hex(event);
        }
        metrics.push_back({.event = event,
                           .column = column,
                           .stem = nanoseconds ? stem + "_seconds" : stem,
                           .nanoseconds = nanoseconds,
                           .charged = nanoseconds || split_among_siblings.contains(base)});
    }
    return metrics;
}

}  // namespace cpc::client
