// Reads a command line as `cpc` does, and does nothing.
#include "cli/parser.hpp"
#include "commands/commands.hpp"
#include "output/output.hpp"

int main(int argc, char** argv) {
    using namespace cpc::client;
    try {
        parse_command_line(all_commands(), {argv + 1, argv + argc});
    } catch (const std::exception& error) {
        tell_user(error.what());
        return 2;
    }
}
