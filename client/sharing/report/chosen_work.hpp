// A report for one party, which names no other.
#pragma once

#include "querying/history_source.hpp"
#include "sharing/report/line.hpp"

namespace cpc::client {

/// One account with those below it, or one combination of a report's keys.
class Choice {
public:
    /// `name` is an account's, or the values of the keys with commas between. Throws Error if `shares` has no
    /// such account.
    Choice(std::string name, const Shares* shares);

    bool has(const Line& line) const;

private:
    std::string name_;
    const Shares* shares_;
};

/// The part of a source's work that is the chosen party's. Its answers may have several rows with the same
/// keys, and have no limit.
class ChosenWork : public HistorySource {
public:
    /// `parties` is the query whose rows tell the parties apart. All the arguments must outlive this object.
    ChosenWork(HistorySource& source, const Query& parties, const Shares* shares, const Choice& choice)
        : source_(source), parties_(parties), shares_(shares), choice_(choice) {}

    Overview overview() override { return source_.overview(); }
    Table history(const Query& query) override;
    std::vector<std::string> hosts_without(const EventStatus& event) override {
        return source_.hosts_without(event);
    }
    Count capacity(const Span& period) override { return source_.capacity(period); }

private:
    HistorySource& source_;
    const Query& parties_;
    const Shares* shares_;
    const Choice& choice_;
};

}  // namespace cpc::client
