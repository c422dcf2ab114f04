#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/arguments.hpp"

namespace cpc::client {

struct Option {
    enum class Takes {
        one,
        list,     ///< several words, and may be given several times; the command checks any choices
        repeats,  ///< the option may be given several times
    };

    std::string name;   ///< with its dashes
    std::string value;  ///< what help calls its value; empty for a flag
    std::string help;
    std::vector<std::string> choices;  ///< empty where the value is free
    Takes takes = Takes::one;
};

using Options = std::vector<Option>;

inline Options operator+(Options first, const Options& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

/// Does a command's work, and returns the exit status. An Error from it is a failure: status 1.
using Action = std::function<int()>;

/// All that the parser and the help know of a command.
struct Command {
    std::string name;
    std::string summary;
    std::string details;
    std::vector<std::string> examples;
    Options options;
    /// What help calls the words after the options; empty for a command that takes none.
    std::string operands;
    /// Whether the operands are another program's command line, so that the first of them ends the options.
    bool runs_operands = true;
    /// The choices for --format, the default first; empty for a command that prints no data.
    std::vector<std::string> formats = {"table", "json", "csv"};
    /// Reads the arguments and changes nothing. An Error from it is wrong usage: status 2.
    Action (*prepare)(const Arguments&) = nullptr;
};

}  // namespace cpc::client
