#include "query/reply.hpp"
#include "target.hpp"

void cpc::fuzz::try_input(const std::string& input) {
    cpcq_answer answer;
    const cpcq_value reply = query::parse_reply(input.c_str(), answer);
    query::refusal(reply, "ask");
    const cpcq_value* rest = cpcq_value_get(cpcq_value_get(&reply, "parameters"), "answer");
    if (rest == nullptr) {
        return;
    }
    answer.finish(*rest);
    require(answer.bits.size() == answer.counts.size());
    for (const query::Row& row : answer.rows) {
        require(row.fields.first + row.fields.size <= answer.fields.size());
        require(row.counts.first + row.counts.size <= answer.counts.size());
        require(row.idle.first + row.idle.size <= answer.counts.size());
    }
}
