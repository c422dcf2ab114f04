#pragma once

#include <array>

#include "collector/cores.hpp"
#include "collector/live_threads.hpp"
#include "collector/mapped_threads.hpp"
#include "collector/thread_index.hpp"

namespace cpc {

/// Reads single records of this kernel's hook while it writes to them.
///
/// Each total is one word that only grows, so it is right for some moment during the read. But if the thread
/// is being switched out, two of its totals may be one slice apart, which never happens in a cut.
class ThreadReader : public LiveThreads {
public:
    ThreadReader(Hook& hook, ColumnMap columns)
        : hook_(hook), columns_(std::move(columns)), index_(hook), mapped_threads_(hook) {}

    /// Call it for every cut, before any slot of that cut is freed.
    void note(const Snapshot& snapshot);
    void maintain() { mapped_threads_.maintain(); }

    std::uint64_t counting_id() const override { return hook_.control().plan.id; }
    std::optional<LiveReading> find(std::optional<std::uint32_t> pid_namespace, Tid tid) override;
    Running catch_up(std::uint32_t slot) override;
    std::optional<LiveReading> read(std::uint32_t slot) const override;
    std::span<const Continuity> continuity() override;
    std::unique_ptr<ProcessPages> new_pages(Uid user) override { return mapped_threads_.new_pages(user); }

private:
    Hook& hook_;
    ColumnMap columns_;
    ThreadIndex index_;
    MappedThreads mapped_threads_;
    std::array<Continuity, std::tuple_size_v<Readings>> continuity_;
};

}  // namespace cpc
