#include "collector/mapped_threads.hpp"

#include <unordered_set>

#include "../../schema/thread_page.h"

namespace cpc {

class MappedThreads::Pages : public ProcessPages {
public:
    Pages(MappedThreads& all, Uid user) : all_(all), user_(user) {}
    Pages(const Pages&) = delete;
    Pages& operator=(const Pages&) = delete;

    ~Pages() override {
        // The pages are ended first, so that no thread finds a stale entry in a page that looks alive.
        for (const PagePool::Page& page : pages_) {
            all_.hook_.end_page(page.index);
        }
        while (!slots_.empty()) {
            all_.unmap_thread(*slots_.begin());
        }
        for (const PagePool::Page& page : pages_) {
            all_.pool_.give_back(user_, page);
        }
    }

    std::optional<Place> map_thread(std::uint32_t slot) override {
        if (const auto known = all_.by_slot_.find(slot); known != all_.by_slot_.end()) {
            // Another connection of the process may have mapped the thread, and be about to close.
            return known->second.pages == this ? std::optional(known->second.place) : std::nullopt;
        }
        if (free_.empty()) {
            forget_closed();
        }
        if (free_.empty() && !add_page()) {
            return std::nullopt;
        }
        const MappedThread thread{this, free_.back(), all_.hook_.locate(slot).kernel_tid % CPC_FILTER_SIZE};
        free_.pop_back();
        slots_.insert(slot);
        all_.by_slot_.emplace(slot, thread);
        ++all_.hook_.mapped_threads().count;
        ++all_.hook_.mapped_threads().filter[thread.filter_index];
        // A flush publishes without checking the filter, so the filter must be set first for the next switch
        // to withdraw the entry.
        std::atomic_thread_fence(std::memory_order_seq_cst);
        all_.hook_.place_of(slot) = CPC_PLACE(pages_[thread.place.page].index, thread.place.entry);
        return thread.place;
    }

    std::vector<Descriptor> hand_over(std::size_t page) override {
        std::vector<Descriptor> descriptors;
        if (pages_.at(page).file) {
            Descriptor lifeline = all_.lifeline_.share();
            descriptors.push_back(std::move(pages_[page].file));
            descriptors.push_back(std::move(lifeline));
        }
        return descriptors;
    }

    void vacate(std::uint32_t slot, Place place) {
        slots_.erase(slot);
        free_.push_back(place);
    }

private:
    /// Frees the entries of closed records, or many short threads would take page after page between cuts.
    void forget_closed() {
        for (const std::uint32_t slot : std::vector(slots_.begin(), slots_.end())) {
            if (all_.hook_.record(slot).closed_epoch != 0) {
                all_.unmap_thread(slot);
            }
        }
    }

    bool add_page() {
        std::optional<PagePool::Page> page = all_.pool_.take(user_);
        if (!page) {
            return false;
        }
        for (std::uint32_t entry = CPC_PAGE_THREADS; entry-- > 0;) {
            free_.push_back({pages_.size(), entry});
        }
        pages_.push_back(std::move(*page));
        return true;
    }

    MappedThreads& all_;
    Uid user_;
    std::vector<PagePool::Page> pages_;
    std::vector<Place> free_;
    std::unordered_set<std::uint32_t> slots_;
};

std::unique_ptr<ProcessPages> MappedThreads::new_pages(Uid user) {
    return std::make_unique<Pages>(*this, user);
}

void MappedThreads::unmap_thread(std::uint32_t slot) {
    const auto node = by_slot_.extract(slot);
    if (node.empty()) {
        return;
    }
    const MappedThread& thread = node.mapped();
    hook_.place_of(slot) = 0;
    --hook_.mapped_threads().filter[thread.filter_index];
    --hook_.mapped_threads().count;
    thread.pages->vacate(slot, thread.place);
}

}  // namespace cpc
