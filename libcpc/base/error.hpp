#pragma once

#include <stdexcept>
#include <string>

namespace cpc {

/// The project's one error type. what() reads "cannot OPERATION: CAUSE (ERRNO). REMEDY".
class Error : public std::runtime_error {
public:
    /// `operation` includes its object: `count "cycles"`. An empty `cause` stands for the text of `code`.
    Error(const std::string& operation, const std::string& cause, int code = 0,
          const std::string& remedy = {});

    /// The failure of the system call that has just set errno.
    static Error from_errno(const std::string& operation, const std::string& remedy = {});

    /// Wraps a complete message, such as one from another process.
    static Error relayed(const std::string& message, int code) { return {code, message}; }
    /// A copy of this error, prefixed with the place in the user's input that caused it.
    Error within(const std::string& place) const { return {code_, place + ": " + what()}; }

    /// An errno value, or 0.
    int code() const noexcept { return code_; }

private:
    Error(int code, const std::string& message) : std::runtime_error(message), code_(code) {}

    int code_;
};

}  // namespace cpc
