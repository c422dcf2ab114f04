#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>

#include "collector/hook.hpp"
#include "collector/lifeline.hpp"
#include "collector/live_threads.hpp"
#include "collector/page_pool.hpp"

namespace cpc {

/// Which records the hook copies to which pages. bpf/pages.h is the other half.
class MappedThreads {
public:
    explicit MappedThreads(Hook& hook) : hook_(hook), pool_(hook.pages_fd()) {}

    /// The result must not outlive this.
    std::unique_ptr<ProcessPages> new_pages(Uid user);
    /// For a closed record. It must be called before the slot is freed.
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
