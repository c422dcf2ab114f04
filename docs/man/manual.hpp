// The man pages, the bash completion and the example configuration are made at build time, from the
// declarations that the programs parse their arguments by and from the prose in the *.in files.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "cli/command.hpp"

namespace cpc::manual {

/// Each file's text, by its path in the output folder.
using Files = std::map<std::string, std::string>;

/// The files of the checkout.
class Sources {
public:
    explicit Sources(std::filesystem::path root) : root_(std::move(root)) {}

    std::string read(const std::string& path) const;
    /// docs/man/NAME.in, with each line that is `@KEY@` replaced by that part.
    std::string fill(const std::string& name, const std::map<std::string, std::string>& parts) const;

private:
    std::filesystem::path root_;
};

/// What the argument parser adds to every program, and to every command.
inline const client::Option help_option = {"--help", "", "Print the options and exit"};
inline const client::Option version_option = {"--version", "", "Print the version and exit"};

client::Options program_options();
client::Options command_options(const client::Command& command);
client::Options daemon_options();

Files command_pages(const Sources& sources);
Files daemon_pages(const Sources& sources);
Files library_pages(const Sources& sources);
Files completions(const Sources& sources);

}  // namespace cpc::manual
