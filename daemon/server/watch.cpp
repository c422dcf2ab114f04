#include <utility>

#include "server/methods.hpp"
#include "server/parameters.hpp"

namespace cpc {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr Duration shortest_interval = 10ms;
constexpr Duration longest_interval = 24h;
/// How many exits a stream may hold, for a client that is slow or has a long interval.
constexpr std::size_t most_exits = 250'000;

struct WatchOptions {
    Selection selection;
    Duration interval{};
    bool exited = false;
    bool sleepers = false;
};

/// One Watch call. Its client owns it, so every callback checks first that it is still there.
class Stream : public std::enable_shared_from_this<Stream> {
public:
    Stream(Client& client, WatchOptions options)
        : client_(client), options_(std::move(options)), held_(client.quota) {}

    /// Call it right after a cut.
    void start() {
        client_.listing(options_.selection);
        follower_ = std::make_shared<Recorder::Follower>(
            [this](const Advance& advance) { follow(advance.interval); });
        by_rollup() ? client_.service.coarse_cores.follow(follower_) : recorder().follow(follower_);
        due_ = Clock::now();
        wait();
    }

private:
    Recorder& recorder() { return client_.service.recorder; }

    /// Other users' work shows in the cores, so an ordinary user gets them no finer than history has them.
    bool by_rollup() const { return options_.selection.by == Grouping::core && options_.selection.viewer; }

    EventLoop::Task later(void (Stream::*step)()) {
        return client_.later([weak = weak_from_this(), step] {
            if (const auto self = weak.lock()) {
                (*self.*step)();
            }
        });
    }

    /// This cannot wait for the user's turn, so a stream that costs too much is ended instead.
    void follow(const Interval& interval) {
        if (ended_) {
            return;
        }
        client_.quota->debit([&] { gather(interval); });
        const std::size_t room = std::min(most_exits, held_.room());
        if (gained_.usage.size() > room) {
            ended_ = "More than " + std::to_string(room) +
                     " threads ran in one interval of this stream, which is all "
                     "that it has room for. Shorten the interval, read faster, keep fewer streams, or ask "
                     "history.";
        } else if (client_.quota->overdrawn()) {
            ended_ = "This user's streams take too much of the daemon's time. Keep fewer at once.";
        }
        if (ended_) {
            gained_ = {};
            later (&Stream::answer)();
        }
        held_.set(gained_.usage.size());
    }

    void gather(const Interval& interval) {
        const Selection& selection = options_.selection;
        gained_.add_cores(interval);
        if (selection.by == Grouping::core) {
            return;
        }
        for (const auto& [key, usage] : interval.usage) {
            if (selection.may_see(usage.thread.owner)) {
                gained_.add(usage);
            }
        }
        if (options_.exited && selection.by == Grouping::thread) {
            std::copy_if(interval.exited_threads.begin(), interval.exited_threads.end(),
                         std::back_inserter(gained_.exited_threads),
                         [&](const ThreadTotals& totals) { return selection.may_see(totals.thread.owner); });
        } else if (options_.exited && selection.by == Grouping::process) {
            std::copy_if(interval.exited_processes.begin(), interval.exited_processes.end(),
                         std::back_inserter(gained_.exited_processes),
                         [&](const ProcessTotals& totals) { return selection.may_see(totals.leader.owner); });
        }
    }

    void wait() {
        due_ += options_.interval * (1 + (Clock::now() - due_) / options_.interval);
        timer_ = client_.service.loop.at(due_, [this] {
            // A cut interrupts every CPU, so none is made for an answer that would not use it.
            if (client_.backed_up()) {
                wait();
            } else if (by_rollup()) {
                later (&Stream::answer)();
            } else {
                recorder().after_cut(later(&Stream::answer));
            }
        });
    }

    void answer() {
        if (ended_) {
            throw Refusal::named("LimitExceeded", *ended_);
        }
        // A client that has not read the last answer gets one longer interval later, and loses nothing.
        if (!client_.backed_up() && !(by_rollup() && gained_.cores.empty())) {
            held_.set(0);
            client_.stream(options_.selection,
                           client_.listing(options_.selection)
                               .gains(std::exchange(gained_, {}), options_.exited, options_.sleepers));
        }
        wait();
    }

    Client& client_;
    WatchOptions options_;
    Interval gained_;
    HeldRows held_;
    std::optional<std::string> ended_;  ///< why
    SteadyTime due_;
    std::shared_ptr<Recorder::Follower> follower_;
    std::shared_ptr<void> timer_;
};

}  // namespace

void watch(Client& client, Call& call) {
    const WatchOptions options{.selection = take_selection(call, client.peer),
                               .interval = Duration(call.take_number("interval_ns").value_or(0)),
                               .exited = call.take<bool>("exited").value_or(false),
                               .sleepers = !call.take<bool>("active").value_or(false)};
    call.expect_no_more();
    if (!call.more || call.oneway) {
        throw Refusal::named("Refused", "Watch answers more than once. Call it with \"more\": true.");
    }
    if (options.interval < shortest_interval || options.interval > longest_interval) {
        throw Refusal::named("LimitExceeded", "The interval of a stream must be from 10ms to 24h.");
    }
    client.service.recorder.after_cut(client.later([&client, options] {
        const auto stream = std::make_shared<Stream>(client, options);
        client.stream_state = stream;
        stream->start();
    }));
}

}  // namespace cpc
