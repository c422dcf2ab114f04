#pragma once

#include <map>

#include "sharing/report/usage.hpp"

namespace cpc::client {

/// A sum of amounts. It is unknown if all of them are, and partial if some are.
class Sum {
public:
    Sum() = default;
    explicit Sum(Amount amount) : amount_(amount), missed_(!amount.counted()) {}

    Sum& operator+=(const Sum& other);
    Count value() const { return amount_.value; }
    Amount amount() const;

private:
    Amount amount_;
    bool missed_ = false;
};

/// A row of a report.
struct Line {
    enum class Kind { account, user, cgroup, command, host, unmatched, other, unattributed };

    Kind kind = Kind::account;
    std::string name;
    std::optional<std::uint32_t> uid;
    std::optional<std::string> cgroup;
    /// With all accounts below it.
    Sum raw;
    Sum charged;
    /// What was charged to this row itself. These add up to the total, as do the costs.
    Sum own;
    std::optional<Count> cost;
    std::optional<Count> subtotal;
    std::optional<double> entitled;
    std::optional<double> used;
    std::optional<double> factor;

    /// Whether it is somebody's, and not one of a report's own rows.
    bool is_party() const { return kind < Kind::unmatched; }
    /// Its name, in quotes if that poses as one of a report's own.
    std::string label() const;
};

/// Sums the work of a survey, each part of it into one line.
class Tally {
public:
    /// With `shares`, which must outlive this, the first lines are its accounts and `by` is not used.
    /// Without, the largest come first.
    Tally(UsageSource& source, Key by, const Shares* shares);

    /// What to ask the source for.
    Key key() const { return key_; }
    const std::vector<Line>& lines() const { return lines_; }
    const std::vector<std::string>& notes() const { return notes_; }

    /// Empty for work that the totals did not have under these keys, as when it has been folded since.
    std::optional<std::size_t> line_of(const Usage& usage) const;

private:
    using Identity = std::pair<Line::Kind, std::string>;

    Identity identity_of(const Usage& usage) const;
    Line& line_for(const Identity& identity, const User& user = {});
    void name_cgroups(const UsageSource& source);
    void put_in_order();

    const Shares* shares_;
    Key key_;
    std::vector<Line> lines_;
    std::map<Identity, std::size_t> places_;
    std::vector<std::string> notes_;
};

}  // namespace cpc::client
