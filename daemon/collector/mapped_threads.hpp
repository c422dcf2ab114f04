#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>

#include "collector/hook.hpp"
#include "collector/lifeline.hpp"
#include "collector/live_threads.hpp"
#include "collector/page_pool.hpp"

namespace cpc {

/// Gives threads their entries in thread pages. The hook writes those entries; see bpf/pages.h.
class MappedThreads {
public:
    explicit MappedThreads(Hook& hook) : hook_(hook), pool_(hook.pages_fd()) {}

    /// The result must not outlive this object.
    std::unique_ptr<ProcessPages> new_pages(Uid user);
    /// Frees the page entry of the thread in `slot`. Call this before the slot is freed.
    void unmap_thread(std::uint32_t slot);
    void maintain() { pool_.maintain(); }

private:
    class Pages;

    struct MappedThread {
        Pages* pages;
        ProcessPages::Place place;
        std::uint32_t filter_index;  ///< in the hook's filter by tid
    };

    Hook& hook_;
    PagePool pool_;
    Lifeline lifeline_;
    std::unordered_map<std::uint32_t, MappedThread> by_slot_;
};

}  // namespace cpc
