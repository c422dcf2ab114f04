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
    /// Creates or empties the file, unless standard output or standard error is that file.
    explicit Output(const std::string& path);
    static Output standard_error();

    void write(std::string_view text) const;

private:
    Descriptor file_;
    int stream_ = 1;  ///< without a file
    std::string name_ = "standard output";
};

/// Prints "cpc: MESSAGE" on standard error, made safe for a terminal.
void tell_user(std::string_view message);

}  // namespace cpc::client
