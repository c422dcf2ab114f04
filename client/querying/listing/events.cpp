#include "querying/listing/events.hpp"

#include <map>

#include "output/readable.hpp"
#include "wire/json_writer.hpp"

namespace cpc::client {

void write_events(JsonWriter& json, const Value& events) {
    json.key("events").begin_array();
    for (const Value& event : events.members()) {
        json.begin_object();
        for (const char* key : {"name", "state", "reason", "coverage"}) {
            event[key].write(json.key(key));
        }
        json.end_object();
    }
    json.end_array();
}

std::vector<std::string> explain_events(const Value& events) {
    std::map<std::string, std::string> names_by_trouble;
    for (const Value& event : events.members()) {
        const std::string state = event["state"].text();
        const std::string reason = event["reason"].text();
        const double coverage = event["coverage"].real().value_or(1);
        if (state == "counting" && coverage >= 1) {
            continue;
        }
        std::string trouble = state;
        if (state == "counting" || state == "scaled") {
            // Rounding must not turn "nearly all" into "all".
            trouble = "counted " + fixed(std::min(coverage * 100, 99.9), 1) + "% of the time";
        }
        std::string& names = names_by_trouble[trouble + (reason.empty() ? "" : ": " + reason)];
        names += (names.empty() ? "" : ", ") + event["name"].text();
    }
    std::vector<std::string> sentences;
    sentences.reserve(names_by_trouble.size());
    for (auto& [trouble, names] : names_by_trouble) {
        sentences.push_back(names.append(": ").append(trouble).append(trouble.ends_with('.') ? "" : "."));
    }
    return sentences;
}

}  // namespace cpc::client
