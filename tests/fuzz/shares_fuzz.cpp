#include <cmath>

#include "sharing/fairshare/shares.hpp"
#include "target.hpp"

void cpc::fuzz::try_input(const std::string& input) {
    const client::Shares shares = client::parse_shares(input, "shares.toml", nullptr);
    double of_leaves = 0;
    for (std::size_t index = 0; index < shares.accounts().size(); ++index) {
        const client::Account& account = shares.accounts()[index];
        require(!account.parent || *account.parent < index);
        of_leaves += account.children.empty() ? shares.entitled(index) : 0;
    }
    require(std::abs(of_leaves - 1) < 1e-9);
}
