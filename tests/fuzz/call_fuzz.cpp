#include "model/aggregator.hpp"
#include "server/parameters.hpp"
#include "target.hpp"

void cpc::fuzz::try_input(const std::string& input) {
    try {
        Call call = Call::parse(input);
        const Selection selection = take_selection(call, {.uid = Uid{1000}}, Origin::history);
        // No parameter may widen what its author sees.
        require(selection.may_see({Uid{1000}, false}));
        require(!selection.may_see({Uid{1000}, true}) && !selection.may_see({Uid{0}, false}));
        require(!selection.period.step || *selection.period.step > Duration{});
        Aggregator rows({.by = selection.by, .depth = selection.depth, .where = selection.where},
                        builtin_layout());
        rows.add({.work = {.detail = Detail::thread,
                           .cgroup = std::make_shared<const std::string>(input),
                           .name = input}});
        call.expect_no_more();
    } catch (const Refusal& refusal) {
        require(!refusal.error.empty());
    }
}
