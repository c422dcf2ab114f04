#include "sharing/report/steps.hpp"

#include <algorithm>
#include <array>

#include "sharing/fairshare/factors.hpp"

namespace cpc::client {
namespace {

using namespace std::chrono_literals;

constexpr Duration day = 24h;

/// Each fits the minutes, hours and days into which history is merged.
constexpr std::array<Duration, 17> round_steps = {1s, 5s, 10s, 30s, 1min, 2min,    5min,    10min,   30min,
                                                  1h, 3h, 6h,  12h, day,  2 * day, 7 * day, 28 * day};

Duration round_step_within(Duration most) {
    const auto* above = std::upper_bound(round_steps.begin(), round_steps.end(), most);
    return above == round_steps.begin() ? *above : *(above - 1);
}

Duration round_step_from(Duration least) {
    const auto* found = std::lower_bound(round_steps.begin(), round_steps.end(), least);
    return found != round_steps.end() ? *found : (least / round_steps.back() + 1) * round_steps.back();
}

double weigh(const Usage& usage, const Period& period, const Decay& decay) {
    if (usage.weighed) {
        return *usage.weighed;
    }
    const Period part = {std::max(usage.step.start, period.start), std::min(usage.step.end, period.end)};
    const Duration age = decay.end - part.end + part.length() / 2;
    return static_cast<double>(usage.charged.value) * decay_weight(age, decay.half_life);
}

}  // namespace

Decayed read_decayed(UsageSource& source, const Tally& tally, const Period& recorded, Duration half_life) {
    // Half a step then changes a weight by at most 0.73%.
    constexpr int steps_in_half_life = 48;
    // What is older weighs less than a millionth, so a rough age will do.
    constexpr int recent_half_lives = 20;
    constexpr int least_steps = 100;

    // Shares of usage are the same from any later moment, and from this one they cannot all underflow.
    const Decay decay = {recorded.end, half_life};
    Decayed decayed = {std::vector<double>(tally.lines().size())};
    const auto read = [&](const Period& period, Duration step) {
        const auto take = [&](const Usage& usage) {
            const double weighed = weigh(usage, period, decay);
            decayed.total += weighed;
            if (const auto line = tally.line_of(usage)) {
                decayed.own[*line] += weighed;
            }
        };
        return source.read({tally.key(), period, step, decay}, take).resolution;
    };
    Period recent = recorded;
    if (recorded.length() / recent_half_lives > half_life) {
        recent.start = recorded.end - half_life * recent_half_lives;
        const Period old = {recorded.start, recent.start};
        read(old, round_step_from(old.length() / least_steps));
    }
    decayed.resolution = read(
        recent, round_step_within(std::min(half_life / steps_in_half_life, recent.length() / least_steps)));
    return decayed;
}

Timeline read_timeline(UsageSource& source, const Tally& tally, const Period& recorded) {
    constexpr int most_steps = 56;
    constexpr std::size_t most_lines = 7;

    // A step shorter than a rollup would show all of its work as one spike. A rollup may run a little over.
    const Duration step =
        round_step_from(std::max(recorded.length() / most_steps, source.survey().resolution / 5 * 4));
    Timeline timeline = {recorded.start - recorded.start.time_since_epoch() % step, step};

    const std::vector<Line>& lines = tally.lines();
    for (std::size_t line = 0; line < lines.size(); ++line) {
        if (lines[line].own.value() > 0) {
            timeline.lines.push_back(line);
        }
    }
    std::stable_sort(timeline.lines.begin(), timeline.lines.end(), [&](std::size_t a, std::size_t b) {
        return lines[a].own.value() > lines[b].own.value();
    });
    timeline.lines.resize(std::min(timeline.lines.size(), most_lines));

    const auto step_at = [&](WallTime end) {
        return std::max<std::int64_t>(0, (end - 1ns - timeline.start) / step);
    };
    timeline.charges.assign(step_at(recorded.end) + 1, std::vector<Count>(timeline.lines.size() + 1));
    source.read({tally.key(), recorded, step}, [&](const Usage& usage) {
        const auto series = std::find(timeline.lines.begin(), timeline.lines.end(), tally.line_of(usage));
        timeline.charges.at(step_at(
            std::min(usage.step.end, recorded.end)))[series - timeline.lines.begin()] += usage.charged.value;
    });
    return timeline;
}

}  // namespace cpc::client
