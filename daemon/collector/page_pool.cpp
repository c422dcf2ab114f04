#include "collector/page_pool.hpp"

#include <bpf/bpf.h>
#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "../../schema/thread_page.h"
#include "base/error.hpp"
#include "bpf/records.h"

namespace cpc {
namespace {

constexpr std::size_t spare_pages = 8;
constexpr std::size_t most_of_user = 256;
/// The last quarter of the pages is reserved for root.
constexpr std::size_t most_of_all_users = CPC_MAX_PAGES / 4 * 3;

template <class Result>
bool is_ready(const std::future<Result>& future) {
    return future.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

PagePool::Page install_page(int pages_fd, std::uint32_t index) {
    const bpf_map_create_opts options{.sz = sizeof(options), .map_flags = BPF_F_MMAPABLE};
    Descriptor file(
        bpf_map_create(BPF_MAP_TYPE_ARRAY, "cpc_page", sizeof(__u32), sizeof(cpc_page), 1, &options));
    const int fd = file.get();
    bpf_map_info info{};
    __u32 info_bytes = sizeof info;
    // A frozen map can be neither updated nor mapped for writing through any descriptor.
    if (!file || bpf_map_freeze(fd) != 0 || bpf_obj_get_info_by_fd(fd, &info, &info_bytes) != 0 ||
        bpf_map_update_elem(pages_fd, &index, &fd, BPF_ANY) != 0) {
        throw Error::from_errno("make a page for a process's threads");
    }
    return {index, info.id, std::move(file)};
}

}  // namespace

PagePool::PagePool(int pages_fd) : pages_fd_(pages_fd), empty_(CPC_MAX_PAGES) {
    std::iota(empty_.rbegin(), empty_.rend(), 0);
}

std::optional<PagePool::Page> PagePool::take(Uid user) {
    expect_room(user);
    order_spares();
    const auto ready = std::ranges::find_if(spares_, [](const Spare& spare) { return is_ready(spare.page); });
    if (ready == spares_.end()) {
        return std::nullopt;
    }
    Spare spare = std::move(*ready);
    spares_.erase(ready);
    try {
        order_spares();
        Page page = spare.page.get();
        ++users_[user].in_use;
        ++pages_of_all_;
        return page;
    } catch (const std::exception&) {
        stale_.push_back(spare.index);
        throw;
    }
}

void PagePool::expect_room(Uid user) {
    const bool root = user == Uid{0};
    UserPages& pages = users_[user];
    const auto at_limit = [&] { return !root && pages.in_use + pages.given_back.size() >= most_of_user; };
    if (at_limit()) {
        forget_freed(pages);
    }
    if (at_limit()) {
        throw Error("map a thread's counts", fmt::format("a user may have {} pages", most_of_user), E2BIG,
                    "Use ReadThread, or end some of the processes that have one.");
    }
    if (pages_of_all_ >= (root ? CPC_MAX_PAGES : most_of_all_users)) {
        throw Error("map a thread's counts", fmt::format("the daemon has given out {} pages", pages_of_all_),
                    E2BIG, "Use ReadThread, or try again later.");
    }
}

void PagePool::order_spares() {
    while (spares_.size() < spare_pages && !(stale_.empty() && empty_.empty())) {
        std::vector<std::uint32_t>& indices = stale_.empty() ? empty_ : stale_;
        spares_.push_back(
            {indices.back(), std::async(std::launch::async, install_page, pages_fd_, indices.back())});
        indices.pop_back();
    }
}

void PagePool::give_back(Uid user, const Page& page) {
    UserPages& pages = users_[user];
    --pages.in_use;
    pages.given_back.push_back(page.id);
    stale_.push_back(page.index);
}

void PagePool::forget_freed(UserPages& pages) {
    pages_of_all_ -= std::erase_if(pages.given_back, [](std::uint32_t id) {
        // Without CAP_SYS_ADMIN the daemon cannot ask, and must assume that the page is freed.
        const Descriptor page(bpf_map_get_fd_by_id(id));
        return !page && (errno == ENOENT || errno == EPERM);
    });
}

void PagePool::maintain() {
    if (emptying_.valid() && is_ready(emptying_)) {
        const std::vector<std::uint32_t> emptied = emptying_.get();
        empty_.insert(empty_.end(), emptied.begin(), emptied.end());
    }
    if (!emptying_.valid() && !stale_.empty()) {
        const auto empty_all = [this, indices = stale_] {
            for (auto index = indices.begin(); index != indices.end() && !stopping_; ++index) {
                bpf_map_delete_elem(pages_fd_, &*index);
            }
            return indices;
        };
        try {
            emptying_ = std::async(std::launch::async, empty_all);
            stale_.clear();
        } catch (const std::system_error&) {
            // No thread can be started now. Counting must go on, and the next call tries again.
            return;
        }
    }
    for (auto& [user, pages] : users_) {
        forget_freed(pages);
    }
    std::erase_if(users_, [](const auto& entry) {
        return entry.second.in_use == 0 && entry.second.given_back.empty();
    });
}

}  // namespace cpc
