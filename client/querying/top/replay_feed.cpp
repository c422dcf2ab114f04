#include <utility>

#include "base/error.hpp"
#include "output/readable.hpp"
#include "querying/listing/step_axis.hpp"
#include "querying/top/feed.hpp"

namespace cpc::client::top {
namespace {

/// Rollups end a little after their tick, so a window of exactly one interval might have none, or two.
constexpr std::int64_t first_reach_percent = 60;
constexpr std::int64_t longest_reach_ns = INT64_MAX / 8;

/// The stored rollups that end after `since_ns` and no later than `until_ns`.
struct Window {
    std::int64_t since_ns = 0;
    std::int64_t until_ns = 0;
};

/// The step that a frame of this length stands for. A local day may be an hour off, and a tick a little.
Duration step_for(Duration frame) {
    using namespace std::chrono_literals;
    for (const auto& [unit, slack] : {std::pair<Duration, Duration>{24h, 75min}, {1h, 36s}, {1min, 600ms}}) {
        const Duration whole = (frame + unit / 2) / unit * unit;
        if (whole > 0s && std::chrono::abs(frame - whole) <= slack) {
            return whole;
        }
    }
    return frame;
}

class ReplayFeed : public Feed {
public:
    ReplayFeed(Endpoint endpoint, const Settings& settings, WallTime at) : endpoint_(std::move(endpoint)) {
        Session session(endpoint_);
        picture_.host = Host(session.status().root());
        const std::int64_t at_ns = at.time_since_epoch().count();
        if (!seek(session, settings, at_ns, true) && !seek(session, settings, at_ns, false)) {
            throw Error("replay", "the daemon has stored no rollup yet", 0, "Wait for one interval.");
        }
        other_time_ = explain_other_time(session, at);
        load(session, settings);
    }

    bool replays() const override { return true; }
    int waits_for(std::vector<pollfd>& /*descriptors*/) const override { return -1; }

    bool update(const Settings& settings) override {
        if (shown_by_ != settings.by() || interval_ != settings.interval) {
            attempt([&](Session& session) {
                if (interval_ != settings.interval) {
                    seek(session, settings, window_.since_ns, true);
                }
                load(session, settings);
            });
        }
        return std::exchange(fresh_, false);
    }

    bool step(int intervals, const Settings& settings) override {
        bool moved = false;
        attempt([&](Session& session) {
            for (int left = std::abs(intervals);
                 left > 0 &&
                 seek(session, settings, intervals > 0 ? window_.until_ns : window_.since_ns, intervals > 0);
                 --left) {
                moved = true;
                other_time_.clear();
            }
            load(session, settings);
        });
        return moved;
    }

    Past past(const Line& line, const Settings& settings, std::size_t count) override {
        if (past_key_ != line.key || past_.size() != count) {
            past_key_ = line.key;
            past_.assign(count, std::nullopt);
            attempt([&](Session& session) { read_past(session, line, settings); });
        }
        return past_;
    }

private:
    /// A connection for each step, so that a restart of the daemon in between does no harm.
    template <class Step>
    void attempt(Step step) {
        try {
            Session session(endpoint_);
            step(session);
        } catch (const Error& error) {
            picture_ = {.host = picture_.host, .trouble = error.what()};
            fresh_ = true;
        }
    }

    static Table ask(Session& session, Query query, const Window& window) {
        query.period.since = WallTime(Duration(window.since_ns));
        query.period.until = WallTime(Duration(window.until_ns));
        return session.history(query);
    }

    /// Finds the nearest rollups on one side of a moment, across gaps and whatever their tier.
    bool seek(Session& session, const Settings& settings, std::int64_t from_ns, bool forward) {
        std::int64_t reach_ns = settings.interval ? settings.interval->count()
                                                  : picture_.host.rollup_ns / 100 * first_reach_percent;
        const std::int64_t least_ns = std::max<std::int64_t>(reach_ns, 1);
        // Outwards in growing strides until one has rollups, and then inwards by halves.
        std::int64_t near_ns = 0;
        const auto window = [&](std::int64_t near, std::int64_t far) {
            return forward ? Window{from_ns + near, from_ns + far} : Window{from_ns - far, from_ns - near};
        };
        const auto stored = [&](std::int64_t near, std::int64_t far) {
            return ask(session, {.by = "core-kind"}, window(near, far)).elapsed != Duration();
        };
        for (reach_ns = least_ns; !stored(near_ns, reach_ns); reach_ns *= 2) {
            if (reach_ns > longest_reach_ns) {
                return false;
            }
            near_ns = reach_ns;
        }
        while (reach_ns - near_ns > least_ns) {
            const std::int64_t middle_ns = near_ns + (reach_ns - near_ns) / 2;
            (stored(near_ns, middle_ns) ? reach_ns : near_ns) = middle_ns;
        }
        window_ = window(near_ns, reach_ns);
        return true;
    }

    /// Empty if a rollup of the first window covers `at`.
    std::string explain_other_time(Session& session, WallTime at) const {
        const std::int64_t at_ns = at.time_since_epoch().count();
        const auto explain = [&](const char* instead, WallTime time) {
            return "Nothing was stored for " + readable_time(at_ns) + ". " + instead +
                   readable_time(time.time_since_epoch().count()) + ".";
        };
        const Table stored =
            ask(session, {.by = "core-kind"}, {std::min(at_ns, window_.since_ns), window_.until_ns});
        if (window_.until_ns <= at_ns) {
            return explain("This is the last stored time, until ", stored.period.end);
        }
        for (const Span& gap : stored.gaps) {
            if (gap.start <= at && at < gap.end) {
                return explain("This is the next stored time, from ", gap.end);
            }
        }
        return "";
    }

    void load(Session& session, const Settings& settings) {
        shown_by_ = settings.by();
        interval_ = settings.interval;
        const auto frame = [&](std::string_view by) {
            return Frame(ask(session, {.by = settings.keys_for(by)}, window_));
        };
        picture_ = {.host = picture_.host, .cores = frame("core"), .other_time = other_time_};
        if (shown_by_ == "thread" || shown_by_ == "process") {
            picture_.thread_totals = picture_.threads = frame("thread");
        }
        // Old rollups have lost their threads, but not their users.
        picture_.grouped = shown_by_ == "thread" ? picture_.threads : frame(shown_by_);
        past_key_.clear();
        fresh_ = true;
    }

    void read_past(Session& session, const Line& line, const Settings& settings) {
        const Duration step =
            step_for(Duration(std::max(picture_.cores.elapsed_ns, picture_.host.rollup_ns)));
        const auto count = static_cast<std::int64_t>(past_.size());
        const std::string_view by = line.entry.thread_id ? "thread" : settings.by();
        Query query = {.by = by == "thread" || by == "process" ? Grouping(by) : settings.keys_for(by),
                       .period = {.step = step}};
        if (line.entry.pid) {
            query.pid = static_cast<Pid>(*line.entry.pid);
        }
        // One step more than is shown, so that the first is whole even if another is long.
        const std::int64_t steps_back = std::min(count + 1, picture_.cores.end_ns / step.count());
        const Window window = {picture_.cores.end_ns - steps_back * step.count(), window_.until_ns};
        // The cores say how much time each step has, which need not be its length.
        const Table cores = ask(session, {.by = "core", .period = query.period}, window);
        const StepAxis axis(steps_in(cores), step);
        const std::int64_t first = axis.number_at(WallTime(Duration(picture_.cores.end_ns))) + 1 - count;
        const auto place = [&](const Table& answer, std::size_t row) {
            return static_cast<std::size_t>(axis.number_at(answer.head(row).step.value().end) - first);
        };
        std::vector<Count> spans_ns(past_.size());
        for (std::size_t row = 0; row < cores.rows(); ++row) {
            if (const std::size_t at = place(cores, row); at < past_.size()) {
                spans_ns[at] =
                    std::max(spans_ns[at], cores.count(row, cpu_time_column).value +
                                               cores.count(row, cpu_time_column, Part::idle).value);
                past_[at] = 0;
            }
        }
        const Table answer = ask(session, query, window);
        const Frame frame(answer);
        for (std::size_t row = 0; row < answer.rows(); ++row) {
            const std::size_t at = place(answer, row);
            if (at < past_.size() && spans_ns[at] != 0 && key_of(frame.entries[row], by) == line.key) {
                past_[at] = static_cast<double>(frame.entries[row].counts[cpu_time_column].value) /
                            static_cast<double>(spans_ns[at]);
            }
        }
    }

    Endpoint endpoint_;
    Window window_;
    std::string other_time_;  ///< for the picture, until the first step
    std::string shown_by_ = "thread";
    std::optional<Duration> interval_;
    bool fresh_ = false;
    std::string past_key_;
    Past past_;
};

}  // namespace

std::unique_ptr<Feed> replay_feed(const Endpoint& endpoint, const Settings& settings, WallTime at) {
    return std::make_unique<ReplayFeed>(endpoint, settings, at);
}

}  // namespace cpc::client::top
