#include "server/parameters.hpp"
#include "target.hpp"

void cpc::fuzz::try_input(const std::string& input) {
    try {
        Call call = Call::parse(input);
        const Selection selection = take_selection(call, {.uid = Uid{1000}});
        // No parameter may widen what its author sees.
        require(selection.may_see({Uid{1000}, false}));
        require(!selection.may_see({Uid{1000}, true}) && !selection.may_see({Uid{0}, false}));
        const HistoryPeriod period = take_period(call);
        require(!period.step || *period.step > Duration{});
        call.expect_no_more();
    } catch (const Refusal& refusal) {
        require(!refusal.error.empty());
    }
}
