#include "commands/commands.hpp"
#include "manual.hpp"

namespace cpc::manual {
namespace {

using namespace client;

/// An arm of the `case` in completion.bash.in.
std::string arm(const std::string& words, const Options& options, const std::string& assignment) {
    std::string text = "        '" + words + "')\n            options=(\n";
    for (const Option& option : options) {
        text += "                [" + option.name + "]='" + option.value;
        for (const std::string& choice : option.choices) {
            text += " " + choice;
        }
        text += "'\n";
    }
    return text + "            )\n            " + assignment + "\n            ;;\n";
}

}  // namespace

Files completions(const Sources& sources) {
    std::string arms;
    std::string names;
    for (const Command& command : all_commands()) {
        names += (names.empty() ? "" : " ") + command.name;
        arms += arm("cpc " + command.name, command_options(command), "operands=\"" + command.operands + '"');
    }
    arms += arm("cpc", program_options(), "commands='" + names + "'");
    arms += arm("cpcd", daemon_options(), "operands=''");
    // bash-completion loads a file by the name of the program.
    const std::string script = sources.fill("completion.bash", {{"DECLARATIONS", arms}});
    return {{"completions/cpc", script}, {"completions/cpcd", script}};
}

}  // namespace cpc::manual
