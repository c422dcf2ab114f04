// What rollups keep as they age, and as the cap squeezes them. docs/retention.md has the same in tables.
#pragma once

#include <algorithm>
#include <array>

#include "base/units.hpp"
#include "ledger/fold_limits.hpp"
#include "store/space.hpp"

namespace cpc {

struct Tier {
    Duration width;
    FoldLimits limits;
};

inline constexpr int day_tier = 3;
inline constexpr std::array<Tier, day_tier + 1> tiers = {{
    {},
    {std::chrono::minutes(1), {.threads = {64, 2}, .processes = {256, 16}, .commands = {1024, 256}}},
    {std::chrono::hours(1),
     {.threads = 0,
      .processes = {64, 4},
      .commands = {512, 128},
      .cgroups = {64, 16},
      .label_sets = usual_label_sets}},
    {std::chrono::days(1),
     {.threads = 0,
      .processes = {16, 2},
      .commands = {256, 64},
      .cgroups = {128, 16},
      .label_sets = usual_label_sets}},
}};

/// The levels of squeezing. Those up to `modest` take only from users who have more than others.
namespace squeeze {
enum Level : std::size_t {
    lightest = 1,
    modest = 4,
    crowds,  ///< users, and one user's lasting cgroups, beyond a number that suits the cap
    few_commands,
    lasting_only,  ///< no commands, and no short-lived cgroups
    users_only,
};
}

/// What each user keeps in a rollup at that level.
inline FoldLimits squeezed_limits(std::size_t level, const Space& space) {
    // Threads, processes, commands and short-lived cgroups.
    constexpr std::array<std::array<std::size_t, 4>, squeeze::users_only> places = {{{256, 1024, 4096, 256},
                                                                                     {16, 128, 512, 64},
                                                                                     {2, 16, 64, 16},
                                                                                     {0, 4, 16, 16},
                                                                                     {0, 4, 16, 16},
                                                                                     {0, 0, 4, 4},
                                                                                     {},
                                                                                     {}}};
    const auto [threads, processes, commands, cgroups] = places.at(level - 1);
    const std::size_t crowd = level < squeeze::crowds || space.shortage_may_pass()
                                  ? SIZE_MAX
                                  : std::max<std::size_t>(space.capacity_rows() / 1024, 64);
    return {.threads = {0, threads},
            .processes = {0, processes},
            .commands = {0, commands},
            .cgroups = {0, cgroups},
            .lasting_cgroups = level == squeeze::users_only ? 0 : crowd,
            .label_sets = level == squeeze::users_only
                              ? 0
                              : std::min(crowd, usual_label_sets >> std::min<std::size_t>(level - 1, 2)),
            .users = crowd};
}

}  // namespace cpc
