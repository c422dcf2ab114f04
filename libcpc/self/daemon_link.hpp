#pragma once

#include <sys/types.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "../../schema/thread_page.h"
#include "base/file.hpp"
#include "query/channel.hpp"
#include "query/value.hpp"

namespace cpc {

/// A thread page and the daemon's lifeline. The child of a fork has neither.
struct MappedPage {
    Mapping page;
    Mapping lifeline;
};

/// The connection that all threads of a process share, and the pages that came by it.
class DaemonLink {
public:
    struct Reply {
        cpcq_value parameters;
        /// The uid at the time of connecting, which decides what the daemon includes in a thread's totals.
        uid_t user = 0;
        /// The page that the reply names. Null if there is none, or it could not be mapped.
        std::shared_ptr<const MappedPage> page;
    };

    /// The link of this process, which connects on the first call. Throws Error.
    static std::shared_ptr<DaemonLink> shared();

    /// Calls a method that takes a tid, and connects again if the daemon has restarted. Throws Error with the
    /// codes of DaemonCounters, or EBUSY if the call may succeed in a moment.
    Reply call(const char* method, pid_t tid);

    /// A word that reads 0 in the child of a fork, however that was made.
    const volatile std::uint32_t* unforked() const { return unforked_; }

private:
    DaemonLink();
    ~DaemonLink();

    cpcq_value exchange(const std::string& message, std::vector<Descriptor>& passed);
    std::shared_ptr<const MappedPage> page_of(const cpcq_value& place, const std::vector<Descriptor>& passed);
    void disconnect();
    static void close_in_child();

    std::uint32_t* unforked_;
    std::string path_ = query::default_socket();
    std::mutex mutex_;
    std::optional<query::Channel> channel_;
    std::atomic<int> fd_ = -1;  ///< the channel's, for the child of a fork, which cannot take the mutex
    bool unanswered_ = false;   ///< a call was abandoned, and its reply may still arrive
    uid_t user_ = 0;
    std::vector<std::shared_ptr<const MappedPage>> pages_;
};

}  // namespace cpc
