#include <exception>

#include "cli/parser.hpp"
#include "commands/commands.hpp"
#include "output/output.hpp"

int main(int argc, char** argv) {
    using namespace cpc::client;
    Action action;
    try {
        action = parse_command_line(all_commands(), {argv + (argc > 0 ? 1 : 0), argv + argc});
        return action();
    } catch (const std::exception& error) {
        tell_user(error.what());
        return action ? 1 : 2;
    }
}
