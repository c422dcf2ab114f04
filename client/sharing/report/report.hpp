// A report's numbers, in no format yet.
//
// Raw, charged and cost are exact sums from one reading of the period. Only `used` and `factor` decay, and
// for them the period is read again in steps.
#pragma once

#include "sharing/fairshare/factors.hpp"
#include "sharing/fairshare/price.hpp"
#include "sharing/report/steps.hpp"

namespace cpc::client {

struct Request {
    Key by = Key::user;
    /// If there are any, the rows are their accounts.
    std::optional<Shares> shares;
    Algorithm algorithm = Algorithm::classic;
    std::optional<Duration> half_life = default_half_life;
    std::optional<Price> price;
    std::string price_text;
    /// Whether to read what only a page shows.
    bool for_page = false;
};

struct Report {
    Request request;
    Survey survey;
    /// With shares, the first are their accounts, index for index.
    std::vector<Line> lines;
    Line total;
    /// Sentences that a reader of the numbers should know.
    std::vector<std::string> notes;

    std::optional<Timeline> timeline;
    /// The lines by user, by cgroup and by command, the largest first.
    std::map<Key, std::vector<Line>> consumers;

    /// Null for a line that is not an account.
    const Account* account(std::size_t line) const;
};

/// Throws Error where the reader sees too little for what is asked.
Report make_report(UsageSource& source, Request request);

}  // namespace cpc::client
