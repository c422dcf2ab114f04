#include "querying/session/events.hpp"

#include <algorithm>
#include <map>

#include "output/readable.hpp"
#include "wire/json_writer.hpp"

namespace cpc::client {

std::vector<EventStatus> events_of(const Value& list) {
    std::vector<EventStatus> events;
    for (const Value& event : list.members()) {
        const std::string unit = event["unit"].text();
        events.push_back({event["name"].text(), event["state"].text(), event["reason"].text(),
                          event["coverage"].real().value_or(0),
                          unit == name_of(Unit::nanoseconds) ? Unit::nanoseconds
                          : unit == name_of(Unit::cycles)    ? Unit::cycles
                                                             : Unit::occurrences,
                          event["charged"].integer() == 1, event["estimated"].integer() == 1});
    }
    return events;
}

void write_events(JsonWriter& json, const std::vector<EventStatus>& events) {
    json.key("events").begin_array();
    for (const EventStatus& event : events) {
        json.begin_object().key("name").string(event.name).key("state").string(event.state).key("reason");
        event.reason.empty() ? json.null() : json.string(event.reason);
        json.key("coverage").real(event.coverage).key("unit").string(name_of(event.unit));
        json.key("estimated").boolean(event.estimated).end_object();
    }
    json.end_array();
}

std::vector<std::string> explain_events(const std::vector<EventStatus>& events) {
    std::map<std::string, std::string> names_by_trouble;
    for (const EventStatus& event : events) {
        if (event.state != "counting" || event.coverage < 1) {
            const std::string trouble =
                event.counted() ? "counted " + coverage_text(event.coverage) + " of the time" : event.state;
            std::string& names =
                names_by_trouble[trouble + (event.reason.empty() ? "" : ": " + event.reason)];
            names += (names.empty() ? "" : ", ") + event.name;
        }
    }
    std::vector<std::string> sentences;
    sentences.reserve(names_by_trouble.size());
    for (auto& [trouble, names] : names_by_trouble) {
        sentences.push_back(names.append(": ").append(trouble).append(trouble.ends_with('.') ? "" : "."));
    }
    return sentences;
}

std::string coverage_text(double coverage) {
    return coverage >= 1 ? "100%" : fixed(std::min(coverage * 100, 99.9), 1) + "%";
}

}  // namespace cpc::client
