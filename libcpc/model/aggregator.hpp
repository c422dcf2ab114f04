// Every answer is made here: live totals, streams, history, batches and a fleet's sums. The caller adds parts
// of work, and gets rows that are filtered, summed by key, ranked and limited. No count that passes the
// filters is dropped: work that has lost a key goes to a folded row, and rows past the limit to one `rest`
// row. So the rows add up to the same total whatever the keys, depth and limit are.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "model/filter.hpp"
#include "model/layout.hpp"
#include "model/top_keys.hpp"

namespace cpc {

/// What an Aggregator makes.
struct Sums {
    /// Step by step, the largest first, and the step's `rest` row last.
    std::vector<Row> rows;
    /// How many rows there would be without a limit.
    std::size_t total_rows = 0;
    /// Sentences that a reader of the numbers should know.
    std::vector<std::string> notes;

    /// Adds a note, unless it is there already.
    void note(const std::string& sentence);
};

class Aggregator {
public:
    /// Throws Error if the layout lacks the query's `rank_by`.
    Aggregator(const Query& query, const Layout& layout);

    /// The column by which rows are ranked.
    std::size_t rank_column() const { return rank_column_; }
    /// How many rows are held now.
    std::size_t size() const { return summed_.size() + whole_.size(); }

    /// Adds a note that some work was left out because it has lost a filter's key.
    void note_undecided() { undecided_ = true; }

    // These three apply the filters, and throw Error (E2BIG) past the query's `max_rows`.

    /// Adds a part to the row of its keys.
    void add(const Row& part);
    /// Adds a row whose key will not come again, so that it need not be kept once it is past the limit.
    void add_whole(Row row);
    /// Calls `feed`, which must `add` the same parts each time. If there is a limit and very many keys, it is
    /// called again: first to find the largest keys, and then to sum only those.
    void gather(const std::function<void()>& feed);

    /// Takes back the rows that `finish` put in `sums`, to add more to them with `add_whole`.
    void reopen(Sums& sums);
    /// Moves the rows to the end of `sums`. The aggregator is then ready for the next step.
    void finish(Sums& sums, std::optional<Span> step = {});

    void reserve(std::size_t whole_rows);

    /// False too for work that has lost the key of a filter.
    bool passes(const Work& work);
    /// The same for all work that goes to one row. It lasts until the next call.
    const std::string& key_of(const Work& work) {
        read_key(work);
        return key_;
    }

private:
    /// Sets `key_` and `key_lost_`, and returns the finest detail among the keys that the work has.
    Detail read_key(const Work& work);
    void check_size() const;
    void start_ranking();
    /// Puts the rows in order, and moves those past the limit into `rest_`.
    void rank(std::vector<Row>& rows);

    std::vector<std::pair<SharedDimension, KeyColumn>> keys_;
    KeyColumn tie_breaker_;
    std::vector<Filter> filters_;
    std::size_t rank_column_ = cpu_time_column;
    std::optional<std::size_t> limit_;
    std::optional<std::size_t> max_rows_;
    MemoryBudget budget_;

    std::vector<Row> summed_;
    std::unordered_map<std::string, std::size_t> places_;  ///< in `summed_`, by key
    std::vector<Row> whole_;
    Row rest_ = {.kind = Row::Kind::rest};
    std::size_t finished_rows_ = 0;
    std::string key_;
    bool key_lost_ = false;
    bool folded_ = false;
    bool cgroups_folded_ = false;
    bool undecided_ = false;
    bool unnamed_pods_ = false;

    // The phases of `gather`.
    bool gathering_ = false;
    std::optional<TopKeys> ranking_;
    std::optional<std::unordered_set<std::uint64_t>> chosen_;
};

}  // namespace cpc
