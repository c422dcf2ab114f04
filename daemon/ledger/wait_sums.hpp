#pragma once

#include <map>
#include <unordered_map>

#include "ledger/answer.hpp"
#include "ledger/selection.hpp"

namespace cpc {

/// What is asked about waits.
enum class WaitQuestion {
    victims,  ///< a row for each key, with the causes of its wait
    causes,   ///< a row for all the work that passes the filters, and then its neighbours by key
};

/// Sums the causes of waits. That takes two passes: one finds the waiters and their counts, as for any other
/// answer, and the next gives their waits to `add`.
class WaitSums {
public:
    /// The query for the first pass. Throws Error if the selection tells threads or cores apart.
    static Selection first_pass(WaitQuestion question, Selection selection);

    /// `answer` is that of the first pass. Both it and `selection` must outlive this.
    WaitSums(WaitQuestion question, const Selection& selection, Answer& answer);

    /// Says that so many of the chosen processes are of that workload, so that it is no neighbour to the
    /// others. A filter by process does that itself.
    void add_members(const Work& workload, std::size_t processes);
    void add(const Usage& usage, std::int64_t boot);
    /// Completes the answer. Throws Error.
    void finish();

private:
    struct Victim {
        Count room_ns = 0;  ///< the wait-time that has no cause yet
        Count traced_ns = 0;
        Waits sum;
        Count other_users_ns = 0;
        std::map<Holder, Count> neighbours;

        /// Stored waits that disagree with the counts must not add up to more than those.
        Count take(Count ns);
    };
    using Member = std::tuple<std::optional<Uid>, std::string, std::string>;

    static Member member_of(const Work& work);
    Work work_of(const Holder& holder) const;
    bool is_own(const Work& holder, const Work& waiter);
    void add_blame(Victim& victim, const Work& waiter, const Blame& blame);
    WaitSummary summary_of(const Victim& victim, const Row& row);
    void list_neighbours(const Victim& victim);

    WaitQuestion question_;
    const Selection& selection_;
    Answer& answer_;
    Aggregator keys_;
    bool filtered_;
    Detail needed_;  ///< to tell whose a wait is
    std::vector<Victim> victims_;
    std::unordered_map<std::string, std::size_t> places_;  ///< in `victims_`, by key
    std::map<Member, std::size_t> members_;
    std::optional<std::string> command_;
};

}  // namespace cpc
