// All that a report knows of where its numbers come from.
#pragma once

#include <functional>

#include "querying/session/answer.hpp"
#include "sharing/fairshare/shares.hpp"
#include "sharing/fairshare/unit.hpp"

namespace cpc::client {

/// After `start`, up to and including `end`.
struct Period {
    WallTime start;
    WallTime end;

    Duration length() const { return end - start; }
};

/// What there is to report on.
struct Survey {
    std::string subject;  ///< a host's name, or how many there are
    Period period;
    /// The period less any gaps at its ends. Empty if nothing was recorded.
    std::optional<Period> recorded;
    Duration elapsed{};
    std::vector<Period> gaps;
    /// The longest stretch that is stored as one.
    Duration resolution{};
    Unit unit;
    /// Whether the reader sees everybody's work.
    bool complete = true;
    std::vector<std::string> notes;
};

enum class Key { user, cgroup, command, user_and_cgroup, host };

/// A sum of work in the survey's unit. It has the keys that were asked for.
struct Usage {
    enum class Kind { work, folded, unattributed };

    Kind kind = Kind::work;  ///< the last two have no keys
    User user;
    std::string_view cgroup;
    std::string_view command;
    std::string_view host;
    Period step;
    Amount raw;
    Amount charged;
    /// From a source that has taken up `Slicing::decay`: the charges, each weighed by its age.
    std::optional<double> weighed;
};

/// Work counts half for each half-life from the middle of its step, as far as that is in the period, to
/// `end`.
struct Decay {
    WallTime end;
    Duration half_life{};
};

struct Slicing {
    Key key = Key::user;
    Period period;
    /// A set of sums for each multiple of this since 1970.
    std::optional<Duration> step;
    /// The steps are wanted only for this, so a source may weigh them itself and give their sum.
    std::optional<Decay> decay;
};

/// What a reader of some sums should know.
struct Remarks {
    std::vector<std::string> notes;
    Duration resolution{};
};

class UsageSource {
public:
    using Take = std::function<void(const Usage&)>;

    virtual ~UsageSource() = default;

    virtual const Survey& survey() const = 0;
    /// Gives all the work of the period once, in any order. The same keys may come several times.
    virtual Remarks read(const Slicing& slicing, const Take& take) = 0;
    /// For the uids in systemd's names of cgroups.
    virtual std::string name_of_user(std::uint32_t uid) const = 0;
};

}  // namespace cpc::client
