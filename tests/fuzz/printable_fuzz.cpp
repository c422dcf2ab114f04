#include "output/printable.hpp"
#include "target.hpp"

void cpc::fuzz::try_input(const std::string& input) {
    const client::Printable shown = client::printable(input);
    for (const unsigned char byte : shown.text) {
        require(byte >= ' ' && byte != 0x7f);
    }
    require(client::printable(shown.text).width >= shown.width);
}
