#pragma once

#include <linux/futex.h>

#include "base/file.hpp"

namespace cpc {

/// Lets clients see that the daemon is alive: a shared word whose low 30 bits are nonzero while this object
/// and its thread live. It is a robust futex, which the kernel clears before it closes a dead process's
/// descriptors, and so before the hook stops. A thread can have only one Lifeline, and then no robust mutex.
class Lifeline {
public:
    /// Throws Error.
    Lifeline();
    Lifeline(const Lifeline&) = delete;
    Lifeline& operator=(const Lifeline&) = delete;
    ~Lifeline();

    /// A read-only descriptor of the word. Throws Error.
    Descriptor share() const;

private:
    Descriptor file_;
    Mapping word_;
    // A pthread mutex would keep these in the shared page, and show everyone the daemon's addresses.
    robust_list_head head_{};
    robust_list node_{};
};

}  // namespace cpc
