// Unwinds samples as they arrive and keeps only sums, so memory grows with the code that ran, not with time.
#pragma once

#include "profiling/profile/sampling.hpp"
#include "profiling/sampling/processes.hpp"
#include "profiling/sampling/watch.hpp"
#include "profiling/unwind/stack_table.hpp"

namespace cpc::client {

/// A sampled instruction.
struct Hit {
    ProcedureId application{};
    ProcedureId procedure{};
    std::uint64_t address = 0;  ///< as in StackFrame

    auto operator<=>(const Hit&) const = default;
};

struct Profile {
    Procedures procedures;
    /// `stacks` is filled if stacks were asked for, and `by_location` otherwise.
    StackTable stacks;
    std::map<Hit, Weight> hits;

    Weight total;
    std::uint64_t lost = 0;
    /// Samples with a truncated stack, by cause: see StackEnd.
    std::uint64_t too_deep = 0;
    std::uint64_t broken = 0;
    /// How often the kernel throttled sampling.
    std::uint64_t throttled = 0;
    CacheStats cache;
    std::vector<std::string> notes;
};

class Profiler : public Gatherer {
public:
    Profiler(Sampling sampling, Target target);

    void start(const Scope& scope) override;
    std::vector<int> descriptors() const override;
    void drain() override;
    void stop() override;
    std::string progress() override;

    /// Complete once `stop` has been called.
    const Profile& profile() const { return profile_; }

protected:
    /// Called with each user-mode stack, the innermost frame first. A benchmark overrides it.
    virtual void unwound(const std::vector<StackFrame>& /*frames*/) {}

private:
    void take_sample(RecordReader record);
    Hit hit_of(const SampleHead& sample, Processes::Process& process);
    StackTable::Id stack_of(const SampleHead& sample, RecordReader record, Processes::Process& process);

    Sampling sampling_;
    Target target_;
    Profile profile_;
    Unwinder unwinder_;
    std::optional<Processes> processes_;
    std::optional<Tap> samples_;
    std::vector<StackFrame> frames_;
};

}  // namespace cpc::client
