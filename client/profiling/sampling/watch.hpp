#pragma once

#include "profiling/sampling/target.hpp"

namespace cpc::client {

/// Gathers from the kernel while a target runs.
class Gatherer {
public:
    virtual ~Gatherer() = default;

    /// Throws Error.
    virtual void start(const Scope& scope) = 0;
    /// Any of them is readable when `drain` is urgent.
    virtual std::vector<int> descriptors() const = 0;
    virtual void drain() = 0;
    virtual void stop() = 0;
    /// "1.23k samples"
    virtual std::string progress() = 0;
};

struct Watched {
    /// The command's, if there is one.
    int status = 0;
    /// False if the command could not be started, which the user has been told.
    bool ran = true;
    Duration elapsed{};
    std::vector<std::string> notes;
};

/// Runs the gatherer until the command or the scope's processes end, the duration is over, or a signal comes.
/// A command brings its own scope.
Watched watch(const Target& target, const Scope& scope, Gatherer& gatherer);

/// A line on standard error that is rewritten in place, and only on a terminal. Empty text removes it.
void show_progress(const std::string& text);

}  // namespace cpc::client
