#pragma once

#include <string>
#include <string_view>

#include "base/file.hpp"

namespace cpc::client {

/// Where a command's data goes. Writes are unbuffered, and a failure throws Error.
class Output {
public:
    /// Standard output.
    Output() = default;
    /// Creates or empties the file.
    explicit Output(const std::string& path);

    void write(std::string_view text) const;

private:
    Descriptor file_;
    std::string name_ = "standard output";
};

/// Prints "cpc: MESSAGE" on standard error, made safe for a terminal.
void tell_user(std::string_view message);

}  // namespace cpc::client
