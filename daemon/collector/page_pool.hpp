#pragma once

#include <atomic>
#include <cstdint>
#include <future>
#include <list>
#include <map>
#include <optional>
#include <vector>

#include "base/file.hpp"
#include "base/ids.hpp"

namespace cpc {

/// Makes the pages that processes map, and bounds how many each user has.
///
/// Each change to the hook's map of pages waits for an RCU grace period, so worker threads make the changes.
/// A page is never reused. It counts against its user until the kernel has freed it, because a process can
/// keep it mapped for as long as it likes.
class PagePool {
public:
    struct Page {
        std::uint32_t index = 0;  ///< in the hook's map
        std::uint32_t id = 0;     ///< the kernel's id of the page's own map
        Descriptor file;
    };

    explicit PagePool(int pages_fd);
    PagePool(const PagePool&) = delete;
    PagePool& operator=(const PagePool&) = delete;
    ~PagePool() { stopping_ = true; }

    /// A fresh page, or empty if none is ready yet. Throws Error, with E2BIG at a limit.
    std::optional<Page> take(Uid user);
    /// Returns a page that no longer has any mapped thread.
    void give_back(Uid user, const Page& page);
    /// To be called about once a second.
    void maintain();

private:
    struct Spare {
        std::uint32_t index;
        std::future<Page> page;
    };
    struct UserPages {
        std::size_t in_use = 0;
        std::vector<std::uint32_t> given_back;  ///< ids that the kernel may still have
    };

    void expect_room(Uid user);
    void forget_freed(UserPages& pages);
    void order_spares();

    int pages_fd_;
    std::vector<std::uint32_t> empty_;  ///< indices
    std::vector<std::uint32_t> stale_;  ///< indices that still hold a page that was given back
    std::map<Uid, UserPages> users_;
    std::size_t pages_of_all_ = 0;
    std::atomic<bool> stopping_ = false;
    std::list<Spare> spares_;
    std::future<std::vector<std::uint32_t>> emptying_;
};

}  // namespace cpc
