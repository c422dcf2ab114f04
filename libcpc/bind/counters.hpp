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

/// The thread or CPU that a set counts. By default, the calling thread.
struct Target {
    pid_t tid = 0;
    int cpu = -1;

    bool is_caller() const { return tid == 0 && cpu < 0; }
};

/// One set's counters for one target. They begin stopped, and their counts never fall. A signal handler may
/// call any method, even while it interrupts another.
class Counters {
public:
    virtual ~Counters() = default;

    virtual const char* source() const = 0;
    /// A reference that keeps the connection to the daemon open. Null if these counters use none.
    virtual std::shared_ptr<void> connection() const { return nullptr; }
    virtual Fault read(Reading& reading) noexcept = 0;
    /// Starts counting, unless an overflow has frozen the counters.
    virtual Fault start() noexcept = 0;
    /// Checks, after the first start, that the kernel has put the events on the PMU.
    virtual Fault confirm() noexcept { return {}; }
    /// Stopping twice does no harm.
    virtual Fault stop() noexcept = 0;
    /// Call while stopped. Unfreezes the counters, and makes each notifying request count from its preset.
    virtual void rearm(const Counts& /*presets*/) noexcept {}
    /// Stops overflow signals. It is safe while another thread is using the counters.
    virtual void silence() noexcept {}
};

/// Tries private perf events and then the daemon, or the reverse for a set of clocks alone. Throws Error.
std::unique_ptr<Counters> open_counters(const Requests& requests, const Target& target);

std::unique_ptr<Counters> open_daemon_counters(const Requests& requests, const Target& target);
std::unique_ptr<Counters> open_perf_counters(const Requests& requests, const Target& target);

/// The daemon's names for the events that it is counting now. Empty if no daemon answers.
std::vector<std::string> daemon_events();

}  // namespace cpc::bind
