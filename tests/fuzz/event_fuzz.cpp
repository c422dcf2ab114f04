#include "pmu/event.hpp"
#include "target.hpp"

void cpc::fuzz::try_input(const std::string& input) {
    const EventSpec event = resolve_event(input);
    require(same_event(event, resolve_event(event.name)));
}
