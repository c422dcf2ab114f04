#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "querying/session/table.hpp"
#include "sharing/fairshare/shares.hpp"

namespace cpc::client {

/// A row of a report.
struct Line {
    /// In the order in which they are listed.
    enum class Kind {
        party,      ///< somebody's: an account, or else one combination of the keys
        unmatched,  ///< work that no account claims, or that has none of the keys
        other,      ///< work that has lost a key, and the parties past a limit
        more,       ///< on a page, the parties past the limit
        unattributed,
        interrupts,  ///< these two have only a charge, since their raw counts are in the other lines
        stolen,
        total,
    };

    struct Key {
        std::optional<std::string> text;  ///< as Table::key_text gives it
        bool lost = false;
        std::string qualifier;   ///< see qualifier_of
        std::string short_name;  ///< empty if the text is the best name

        /// The text, and any qualifier.
        std::string identity() const {
            return text.value_or("") + (qualifier.empty() ? "" : " in " + qualifier);
        }
        std::string name() const {
            return !short_name.empty() ? short_name : text.value_or(lost ? "(other)" : "(none)");
        }
    };

    // Whose it is.
    Kind kind = Kind::party;
    const Account* account = nullptr;
    std::vector<Key> keys;
    std::optional<std::int64_t> unique_id;
    std::optional<std::int64_t> uid;
    std::optional<Span> step;
    /// How many parties past a limit it sums.
    std::uint64_t omitted = 0;
    /// What a page's charts call the line. Empty if its name is short enough.
    std::string label;

    /// These two include all accounts below it.
    Amount raw, charged;
    /// What was charged to this line itself. These add up to the total, as do the costs.
    Amount own;
    /// The charged CPU time in `charged` and in `own`.
    Amount charged_ns, own_ns;
    /// `own` and `own_ns` after others' have been spread. The costs follow `billed`.
    Count billed = 0, billed_ns = 0;
    /// `own`, weighted by its age.
    double decayed = 0;
    std::optional<Count> cost, subtotal;
    std::optional<double> entitled, used, factor;

    /// In the tree of accounts.
    std::size_t depth() const { return account != nullptr ? account->depth : 0; }
    bool is_party() const { return kind == Kind::party; }
    bool is_withheld() const { return kind == Kind::interrupts || kind == Kind::stolen; }
    std::string name() const;
    /// The name, in quotes if a party's could be taken for one of the report's own lines.
    std::string shown_name() const;
};

/// Not a vector, whose growth would need room for all lines twice.
using Lines = std::deque<Line>;

/// The first party that is greatest by `measure`, if that is above zero.
template <class Measure>
const Line* greatest_party(const Lines& lines, Measure measure) {
    const Line* best = nullptr;
    for (const Line& line : lines) {
        if (line.is_party() && measure(line) > (best != nullptr ? measure(*best) : 0)) {
            best = &line;
        }
    }
    return best;
}

/// An order in which two lines are equal if they are the same party's, or the same line of nobody's.
bool identity_before(const Line& a, const Line& b);

/// The field that keeps apart the pods of one name, or containers of one id, in a report by `keys`. Null if
/// the key needs none.
const char* qualifier_of(const std::string& key, const std::vector<std::string>& keys);

/// A row of history as a shares file is matched against it. It refers to the table.
Claimable claimable_in(const Table& table, std::size_t row);

/// The line to which a row of history belongs, with no amounts yet. With `shares`, parties are its accounts.
Line line_for(const Table& table, std::size_t row, const Shares* shares);

}  // namespace cpc::client
