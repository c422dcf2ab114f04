#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>

#include "collector/hook.hpp"
#include "collector/lifeline.hpp"
#include "collector/live_threads.hpp"
#include "collector/page_pool.hpp"

namespace cpc {

/// Tells the hook which threads have an entry in which thread page. bpf/pages.h fills the entries.
class MappedThreads {
public:
    explicit MappedThreads(Hook& hook) : hook_(hook), pool_(hook.pages_fd()) {}

    /// The result must not outlive this object.
    std::unique_ptr<ProcessPages> new_pages(Uid user);
    /// Frees the page entry of a closed record. Call it before the slot is freed.
    void forget(std::uint32_t slot);
    void maintain() { pool_.maintain(); }

private:
    class Pages;

    struct MappedThread {
        Pages* pages;
        ProcessPages::Place place;
        std::uint32_t filter_index;
    };

    Hook& hook_;
    PagePool pool_;
    Lifeline lifeline_;
    std::unordered_map<std::uint32_t, MappedThread> by_slot_;
};

}  // namespace cpc
