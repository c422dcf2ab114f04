#include "self/running_slice.hpp"

namespace cpc {
namespace {

/// If reading the clock took at most this many ticks, the clock and the TSC count as simultaneous.
constexpr std::uint64_t precise_ticks = 256;
/// If reading the clock took more ticks than this, an interrupt came in between.
constexpr std::uint64_t torn_ticks = 4096;
constexpr int most_attempts = 3;
/// The rate is measured over 32 times the span for which it is used, so it adds no error to speak of.
constexpr std::uint64_t window_ticks = 1 << 15;
constexpr std::uint64_t baseline_ticks = 32 * window_ticks;

std::uint64_t scale(std::uint64_t value, std::uint64_t times, std::uint64_t per) {
    return static_cast<std::uint64_t>(static_cast<double>(value) * static_cast<double>(times) /
                                      static_cast<double>(per));
}

}  // namespace

bool RunningSlice::read_entry(Reading& reading, std::uint64_t ticks_before) const noexcept {
    const volatile cpc_page_thread& entry = *source_.entry;
    for (int attempt = 1;; ++attempt) {
        const std::uint64_t since_ns = entry.since_ns;
        const std::uint64_t time_ns = monotonic_ns();
        const std::uint64_t width = read_ticks() - ticks_before;
        const std::uint64_t running_ns = std::max(time_ns, since_ns) - since_ns;
        reading = {.since_ns = since_ns,
                   .ticks = ticks_before + width / 2,
                   .precise = width != 0 && width <= precise_ticks,
                   .clocks = {time_ns, source_.base.cpu_time_ns + entry.cpu_time_ns + running_ns}};
        bool valid = since_ns != 0 && entry.thread_id == source_.thread_id && entry.part == source_.part;
        if (source_.with_tsc) {
            // The hook cannot read the raw TSC, so the slice's ticks up to here are worked out from its time.
            const std::uint64_t rate_ns = entry.rate_ns;
            valid = valid && rate_ns != 0 && entry.tsc_missed_ns < source_.base.time_ns;
            reading.clocks.tsc =
                valid ? source_.base.tsc + entry.tsc + scale(running_ns, entry.rate_ticks, rate_ns) : 0;
        }
        if (entry.since_ns == since_ns && (width <= torn_ticks || attempt >= most_attempts)) {
            return valid;
        }
        ticks_before = read_ticks();
    }
}

bool RunningSlice::set_anchor(std::uint64_t ticks_before) noexcept {
    Reading now;
    window_ticks_ = 0;
    if (!read_entry(now, ticks_before)) {
        return false;
    }
    if (now.since_ns != first_.since_ns || !first_.precise) {
        first_ = now;
    }
    const std::uint64_t gained = now.ticks - first_.ticks;
    if (now.precise && gained >= baseline_ticks) {
        ns_per_tick_ = scale(1ULL << fraction_bits, now.clocks.time_ns - first_.clocks.time_ns, gained);
    }
    anchor_ = {now.clocks.time_ns, now.clocks.cpu_time_ns, first_.clocks.tsc + gained};
    anchor_ticks_ = now.ticks;
    window_ticks_ = now.precise && ns_per_tick_ != 0 ? window_ticks : 0;
    return true;
}

bool RunningSlice::read_nested(Clocks& now) const noexcept {
    Reading reading;
    const bool valid = read_entry(reading, read_ticks());
    now = {std::max(reading.clocks.time_ns, last_.time_ns),
           std::max(reading.clocks.cpu_time_ns, last_.cpu_time_ns), std::max(reading.clocks.tsc, last_.tsc)};
    return valid;
}

}  // namespace cpc
