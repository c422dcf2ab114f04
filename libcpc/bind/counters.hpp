#pragma once

#include <sys/types.h>

#include <memory>

#include "bind/failure.hpp"
#include "bind/request.hpp"

namespace cpc::bind {

struct Reading {
    std::int64_t time_ns = 0;
    std::uint64_t ticks = 0;
    Counts counts{};
};

/// Whom a set counts. By default, the calling thread.
struct Target {
    pid_t tid = 0;
    int cpu = -1;

    bool is_caller() const { return tid == 0 && cpu < 0; }
};

/// One set's counters for one target. They are made stopped, and their counts never fall. The methods may
/// be called from a signal handler that has interrupted any of them.
class Counters {
public:
    virtual ~Counters() = default;

    virtual const char* source() const = 0;
    /// Whoever holds it keeps the connection to the daemon open. Null if they use none.
    virtual std::shared_ptr<void> connection() const { return nullptr; }
    virtual Fault read(Reading& reading) noexcept = 0;
    /// Does not thaw counters that have overflowed.
    virtual Fault start() noexcept = 0;
    /// After the first start: whether they got a place.
    virtual Fault confirm() noexcept { return {}; }
    /// Stopping twice does no harm.
    virtual Fault stop() noexcept = 0;
    /// While stopped: thaws them, and has each notifying request overflow as if it began at its preset.
    virtual void rearm(const Counts& /*presets*/) noexcept {}
    /// Has them raise no more signals, even while another thread is using them.
    virtual void silence() noexcept {}
};

/// From the daemon if it counts all of them, and else from private perf events. Throws Error.
std::unique_ptr<Counters> open_counters(const Requests& requests, const Target& target);

std::unique_ptr<Counters> open_daemon_counters(const Requests& requests, const Target& target);
std::unique_ptr<Counters> open_perf_counters(const Requests& requests, const Target& target);

/// What the daemon is counting now, by its own names. Empty if none answers.
std::vector<std::string> daemon_events();

}  // namespace cpc::bind
