#pragma once

#include "cli/command.hpp"

namespace cpc::client {

#define CPC_COMMAND(name) Command name##_command();
#include "commands/commands.def"
#undef CPC_COMMAND

inline std::vector<Command> all_commands() {
    return {
#define CPC_COMMAND(name) name##_command(),
#include "commands/commands.def"
#undef CPC_COMMAND
    };
}

}  // namespace cpc::client
