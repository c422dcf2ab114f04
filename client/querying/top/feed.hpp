#pragma once

#include <poll.h>

#include <memory>
#include <optional>
#include <vector>

#include "querying/top/lines.hpp"

namespace cpc::client::top {

/// All that one screen shows of the machine.
struct Picture {
    Host host;
    Frame threads;
    Frame cores;
    /// The view's own rows, where they cannot be summed from `threads`.
    std::optional<Frame> grouped;
    /// While totals are shown, the threads that processes expand into.
    Frame thread_totals;
    /// If not empty, the reason why there is nothing to show.
    std::string trouble;
    /// Whether `trouble` is a daemon's refusal, as opposed to its absence.
    bool refused = false;
    /// If not empty, says that the picture is of another time than the one asked for.
    std::string other_time;

    const Frame& rows(std::string_view by) const {
        return grouped && grouped->by == by ? *grouped : by == "core" ? cores : threads;
    }
};

using Past = std::vector<std::optional<double>>;

/// Where pictures come from. Only the constructors throw: later trouble is shown, and tried again.
class Feed {
public:
    virtual ~Feed() = default;

    /// Takes what has arrived, and follows the settings. True if there is a new picture.
    virtual bool update(const Settings& settings) = 0;
    /// Adds the descriptors to wait for, and returns how long to wait at most, in ms.
    virtual int waits_for(std::vector<pollfd>& descriptors) const = 0;
    /// The line's load in each of the last `count` intervals, oldest first.
    virtual Past past(const Line& line, const Settings& settings, std::size_t count) = 0;
    /// Moves a replay by a number of intervals. Returns false at either end of history.
    virtual bool step(int /*intervals*/, const Settings& /*settings*/) { return false; }
    virtual bool replays() const { return false; }

    const Picture& picture() const { return picture_; }

protected:
    Picture picture_;
};

std::unique_ptr<Feed> live_feed(const Endpoint& endpoint, const Settings& settings);
std::unique_ptr<Feed> replay_feed(const Endpoint& endpoint, const Settings& settings, WallTime at);

}  // namespace cpc::client::top
