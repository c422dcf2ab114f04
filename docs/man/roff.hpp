#pragma once

#include <string>
#include <string_view>

#include "cli/command.hpp"

/// Plain text as the source of a man page. All but `escape` give whole lines.
namespace cpc::roff {

/// What is shown can be pasted into a shell: no dash or quote turns into a typographic one.
std::string escape(std::string_view text);

/// The title and the NAME section.
std::string heading(const std::string& name, int section, const std::string& summary);
/// Filled text, in which an empty line starts a paragraph and `this` is bold.
std::string prose(std::string_view text);
/// Text whose lines and spaces are kept.
std::string verbatim(std::string_view text);
/// An entry of a list. `term` is roff, and `meaning` is prose.
std::string item(const std::string& term, const std::string& meaning);
std::string options(const client::Options& all);

}  // namespace cpc::roff
