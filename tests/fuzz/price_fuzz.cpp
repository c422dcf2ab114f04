#include "sharing/fairshare/price.hpp"
#include "target.hpp"

void cpc::fuzz::try_input(const std::string& input) {
    const client::Price price = client::parse_price(input, input.size() % 2 == 0);
    const std::vector<Count> amounts = {7, Count{1} << 70, 0, 999'999'999'999};
    const std::vector<Count> costs = client::costs_of(amounts, price);
    const Count together = client::costs_of({amounts[0] + amounts[1] + amounts[3]}, price).at(0);
    require(costs.at(2) == 0 && costs[0] + costs[1] + costs.at(3) == together);
}
