#pragma once

#include <linux/futex.h>

#include "base/file.hpp"

namespace cpc {

/// A word of shared memory that is nonzero in its low 30 bits for exactly as long as this object and its
/// thread live. It is a robust futex, which the kernel clears before it closes a dead process's descriptors,
/// and so before the hook stops. A thread can have only one, and then no robust mutex.
class Lifeline {
public:
    /// Throws Error.
    Lifeline();
    Lifeline(const Lifeline&) = delete;
    Lifeline& operator=(const Lifeline&) = delete;
    ~Lifeline();

    /// A descriptor through which it can only be read. Throws Error.
    Descriptor share() const;

private:
    Descriptor file_;
    Mapping word_;
    // A pthread mutex would keep these in the shared page, and show everyone the daemon's addresses.
    robust_list_head head_{};
    robust_list node_{};
};

}  // namespace cpc
