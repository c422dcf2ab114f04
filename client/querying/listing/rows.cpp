#include "querying/listing/rows.hpp"

#include <algorithm>
#include <tuple>

namespace cpc::client {
namespace {

struct Rank {
    std::int64_t step;
    Count cpu_time;
    std::int64_t id;  ///< keeps rows that did not run from changing places between intervals
    std::size_t row;
};

std::int64_t id_of(const Answer& answer, std::size_t row) {
    for (const cpcq_field field : {CPCQ_ROW_TID, CPCQ_ROW_PID, CPCQ_ROW_UID, CPCQ_ROW_CPU}) {
        if (const auto id = answer.integer(row, field)) {
            return *id;
        }
    }
    return 0;
}

}  // namespace

Rows::Rows(const Answer& answer, const Listing& listing) : answer_(answer) {
    std::vector<Rank> ranks;
    ranks.reserve(answer.rows());
    for (std::size_t row = 0; row < answer.rows(); ++row) {
        ranks.push_back({answer.integer(row, CPCQ_ROW_STEP_START_NS).value_or(0),
                         answer.count(row, CPCQ_CPU_TIME).value, id_of(answer, row), row});
    }
    std::sort(ranks.begin(), ranks.end(), [](const Rank& a, const Rank& b) {
        return std::tie(a.step, b.cpu_time, a.id, a.row) < std::tie(b.step, a.cpu_time, b.id, b.row);
    });

    for (auto first = ranks.begin(); first != ranks.end();) {
        const auto end =
            std::find_if(first, ranks.end(), [&](const Rank& rank) { return rank.step != first->step; });
        const auto last =
            first + static_cast<std::ptrdiff_t>(std::min<std::size_t>(end - first, listing.limit));
        if (listing.by == CPCQ_BY_CORE && listing.cores_in_order) {
            std::sort(first, last, [](const Rank& a, const Rank& b) { return a.id < b.id; });
        }
        for (; first != last; ++first) {
            order_.push_back(first->row);
        }
        first = end;
    }
}

}  // namespace cpc::client
