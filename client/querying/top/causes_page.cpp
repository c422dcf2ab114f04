#include "querying/top/causes_page.hpp"

#include "base/text.hpp"
#include "model/filter.hpp"
#include "output/formats.hpp"
#include "querying/why/explanation.hpp"

namespace cpc::client::top {
namespace {

/// The filters for exactly the line's work. Throws Error.
Query query_for(const Line& line, std::string_view by) {
    const Entry& entry = line.entry;
    Query query = {.by = usual_wait_keys, .limit = 10};
    const auto require = [&](const std::string& key, const std::string& value) {
        if (has_wildcard(value)) {
            throw Error("ask about that row", "a filter would take the * or ? in its name for a pattern");
        }
        query.where.push_back({key, {value}});
    };
    if (entry.pid) {
        query.pid = static_cast<Pid>(*entry.pid);
    } else if (by == "cgroup" && !entry.cgroup.empty()) {
        require("cgroup", entry.cgroup);
    } else if (by != "core" && !entry.other) {
        query.uid = entry.uid ? std::optional(static_cast<Uid>(*entry.uid)) : std::nullopt;
        query.name = entry.command.empty() ? std::nullopt : std::optional(entry.command);
        for (const auto& [key, value] : entry.workload) {
            if (key != "container_in") {
                require(key, value);
            }
        }
    }
    if (filters_of(query).empty()) {
        throw Error("ask about that row", "it is not one workload");
    }
    return query;
}

}  // namespace

std::vector<std::string> causes_page(const Endpoint& endpoint, const Feed& feed, const Line& line,
                                     std::string_view by) {
    Query query = query_for(line, by);
    if (const Frame& frame = feed.picture().cores; feed.replays()) {
        query.period = {WallTime(Duration(frame.start_ns)), WallTime(Duration(frame.end_ns))};
    } else {
        query.period.since = std::chrono::system_clock::now() - std::chrono::minutes(1);
    }
    Session session(endpoint);
    Explanation explanation = explain(session, query);
    if (line.entry.tid) {
        explanation.notes.emplace_back("This is the thread's whole process.");
    } else if (!query.pid) {
        explanation.subject = line.title;
    }
    std::string text;
    render_table(sheet_of(explanation), [&](std::string_view piece) { text += piece; });
    return split(text, '\n');
}

}  // namespace cpc::client::top
