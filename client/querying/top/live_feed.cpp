#include <deque>
#include <unordered_map>

#include "base/error.hpp"
#include "querying/top/feed.hpp"
#include "querying/top/fields.hpp"

namespace cpc::client::top {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::size_t remembered_frames = 120;
constexpr Duration status_every = 5s;
constexpr Duration retry_after = 500ms;

/// False if the daemon has closed the connection or fallen silent.
bool is_connected(const Session& session) {
    cpcq_value* status = nullptr;
    const cpcq_result result = cpcq_get_status(session.handle(), &status);
    cpcq_value_free(status);
    // A broken connection repeats its failure at once. One with a running stream takes no call.
    return result != CPCQ_E_CLOSED && result != CPCQ_E_TIMEOUT;
}

/// One stream of threads feeds every view, so that a change of view shows at once. It has only the threads
/// that ran, so its cost does not grow with those that sleep.
class LiveFeed : public Feed {
public:
    LiveFeed(Endpoint endpoint, const Settings& settings) : endpoint_(std::move(endpoint)) {
        connect(settings);
    }

    bool update(const Settings& settings) override {
        try {
            if (!links_ && Clock::now() < retry_at_) {
                return false;
            }
            if (!links_ || links_->interval != settings.live_interval() ||
                links_->sleepers != settings.sleepers) {
                connect(settings);
            }
            return receive(settings);
        } catch (const Error& error) {
            const bool refused = links_ && is_connected(links_->threads) && is_connected(links_->cores) &&
                                 is_connected(links_->calls);
            // Stale numbers would look current, so the table is emptied.
            links_.reset();
            retry_at_ = Clock::now() + retry_after;
            const bool news = picture_.trouble.empty() || refused != picture_.refused;
            picture_ = {.trouble = std::string(refused ? "" : "Waiting for the daemon: ") + error.what(),
                        .refused = refused};
            if (news) {
                loads_.emplace_back();
            }
            return news;
        }
    }

    int waits_for(std::vector<pollfd>& descriptors) const override {
        if (!links_) {
            return static_cast<int>(retry_after / 1ms);
        }
        for (const Session* stream : {&links_->threads, &links_->cores}) {
            descriptors.push_back({cpcq_poll_fd(stream->handle()), POLLIN, 0});
        }
        return cpcq_poll_timeout(links_->threads.handle());
    }

    Past past(const Line& line, const Settings& /*settings*/, std::size_t count) override {
        Past values;
        for (std::size_t frame = loads_.size() - std::min(count, loads_.size()); frame < loads_.size();
             ++frame) {
            const auto& loads = loads_[frame];
            values.push_back(
                !loads ? std::nullopt
                       : std::optional<double>(loads->contains(line.key) ? loads->at(line.key) : 0));
        }
        return values;
    }

private:
    struct Links {
        Session calls;
        Session threads;
        Session cores;
        Duration interval;
        bool sleepers;
    };

    void connect(const Settings& settings) {
        links_.emplace(Links{Session(endpoint_), Session(endpoint_), Session(endpoint_),
                             settings.live_interval(), settings.sleepers});
        read_status();
        links_->cores.watch({.by = "core", .interval = links_->interval});
        // With these keys beside `thread`, sums of exited threads keep their user, command and workload.
        links_->threads.watch({.by = settings.keys_for("thread"),
                               .interval = links_->interval,
                               .active = !settings.sleepers,
                               .sum_exited = true});
    }

    void read_status() {
        picture_.host = Host(links_->calls.status().root());
        status_at_ = Clock::now();
    }

    bool receive(const Settings& settings) {
        // An ordinary user gets cores only with each rollup, so silence on that stream is no fault.
        const auto receive_cores = [&] {
            pollfd stream = {cpcq_poll_fd(links_->cores.handle()), POLLIN, 0};
            while (poll(&stream, 1, 0) > 0) {
                if (const auto answer = links_->cores.next(0)) {
                    picture_.cores = Frame(*answer);
                }
            }
        };
        bool fresh = false;
        while (const auto answer = links_->threads.next(0)) {
            picture_.threads = Frame(*answer);
            picture_.trouble.clear();
            picture_.refused = false;
            receive_cores();
            remember_loads(settings);
            fresh = true;
        }
        receive_cores();
        if (fresh && Clock::now() - status_at_ >= status_every) {
            read_status();
        }
        if (!settings.totals) {
            picture_.grouped.reset();
        } else if (fresh || !picture_.grouped || picture_.grouped->by != settings.by()) {
            // Threads first, so that none seems to have more than its process.
            if (settings.by() == "process" && (settings.expand_all || !settings.toggled.empty())) {
                picture_.thread_totals = Frame(links_->calls.totals({.by = settings.keys_for("thread")}));
            }
            picture_.grouped = Frame(links_->calls.totals({.by = settings.keys_for(settings.by())}));
            fresh = true;
        }
        return fresh;
    }

    void remember_loads(const Settings& settings) {
        auto& loads = loads_.emplace_back(std::in_place);
        for (const View& view : settings.views) {
            const Frame& frame = view.by == "core" ? picture_.cores : picture_.threads;
            for (const Line& line : group(frame, view.by)) {
                if (const double load = load_of(line, frame); load > 0) {
                    // A command's exited tasks have one key in two views.
                    loads->try_emplace(line.key, static_cast<float>(load));
                }
            }
        }
        while (loads_.size() > remembered_frames) {
            loads_.pop_front();
        }
    }

    Endpoint endpoint_;
    std::optional<Links> links_;
    Clock::time_point status_at_;
    Clock::time_point retry_at_;
    /// For each frame, by line; empty for a time without a daemon.
    std::deque<std::optional<std::unordered_map<std::string, float>>> loads_;
};

}  // namespace

std::unique_ptr<Feed> live_feed(const Endpoint& endpoint, const Settings& settings) {
    return std::make_unique<LiveFeed>(endpoint, settings);
}

}  // namespace cpc::client::top
