#include "cli/parser.hpp"
#include "commands/commands.hpp"
#include "manual.hpp"
#include "roff.hpp"

namespace cpc::manual {
namespace {

using namespace client;

std::string page_of(const Command& command) {
    const std::string operands =
        command.operands.empty() ? "" : " [\\fB\\-\\-\\fR] \\fI" + roff::escape(command.operands) + "\\fR";
    std::string examples;
    for (const std::string& example : command.examples) {
        examples += example + "\n";
    }
    return roff::heading("cpc-" + command.name, 1, command.summary) +                   //
           ".SH SYNOPSIS\n.B cpc " + command.name + "\n[\\fIOPTIONS\\fR]" + operands +  //
           "\n.SH DESCRIPTION\n" + roff::prose(command.summary + ".\n\n" + command.details) +
           ".SH OPTIONS\n" + roff::options(command_options(command)) +  //
           ".SH EXAMPLES\n" + roff::verbatim(examples) +                //
           ".SH SEE ALSO\n.BR cpc (1),\n.BR cpcd (8)\n";
}

}  // namespace

Options program_options() {
    return global_options(Command().formats) + Options{help_option, version_option};
}

Options command_options(const Command& command) {
    return command.options + global_options(command.formats) + Options{help_option};
}

Files command_pages(const Sources& sources) {
    Files pages;
    std::string list;
    for (const Command& command : all_commands()) {
        pages["man1/cpc-" + command.name + ".1"] = page_of(command);
        list += roff::item(".B " + command.name, command.summary + ". See `cpc-" + command.name + "`(1)");
    }
    const std::string summary = "Show CPU performance counters for each thread, process and core";
    pages["man1/cpc.1"] =
        roff::heading("cpc", 1, summary) +
        sources.fill("cpc.1", {{"COMMANDS", list}, {"OPTIONS", roff::options(program_options())}});
    return pages;
}

}  // namespace cpc::manual
