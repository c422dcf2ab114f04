#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/ids.hpp"

namespace cpc {

/// How many keys of one kind a fold keeps: the busiest of all, and besides them some of each user, whatever
/// the others do.
struct Places {
    constexpr Places(std::size_t of_all = SIZE_MAX, std::size_t of_each = 0)
        : busiest(of_all), per_user(of_each) {}

    std::size_t busiest;
    std::size_t per_user;
};

/// Tells the cgroups and users that last, and by which people bill, from those that come and go.
class Lifetimes {
public:
    virtual ~Lifetimes() = default;

    /// A cgroup lasts if it, or what is below it, has work for a long time.
    virtual bool lasts(std::string_view cgroup) = 0;
    virtual bool lasts(Uid user) = 0;
};

inline constexpr std::size_t usual_label_sets = 1024;

/// What a fold keeps. The default is everything.
struct FoldLimits {
    Places threads;
    Places processes;
    Places commands;
    /// Of the cgroups that do not last. A long path takes several places.
    Places cgroups;
    std::size_t lasting_cgroups = SIZE_MAX;  ///< of each user
    /// Of each user, cgroup and namespace. Folded cgroups keep their labels, so there can be many.
    std::size_t label_sets = SIZE_MAX;
    std::size_t users = SIZE_MAX;
    std::size_t exits = SIZE_MAX;
};

}  // namespace cpc
