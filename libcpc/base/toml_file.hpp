// The one reader of TOML, which bounds a file's size and nesting. It is no part of libcpc.so.
#pragma once

#include <toml++/toml.h>

#include <string>
#include <string_view>

namespace cpc {

/// The text of a file, for `parse_toml`. `what` is like "the shares file". Throws Error.
std::string read_toml_text(const std::string& path, const std::string& what);

/// Throws an Error that names `path` and the line.
toml::table parse_toml(std::string_view text, const std::string& path);

}  // namespace cpc
