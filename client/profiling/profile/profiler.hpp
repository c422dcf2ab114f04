// Unwinds samples as they arrive and keeps only sums, so memory grows with the code that ran, not with time.
#pragma once

#include "profiling/profile/sampling_options.hpp"
#include "profiling/sampling/process_tracker.hpp"
#include "profiling/sampling/sampling_loop.hpp"
#include "profiling/unwind/stack_table.hpp"

namespace cpc::client {

/// A sampled instruction.
struct CodeLocation {
    ProcedureId application{};
    ProcedureId procedure{};
    std::uint64_t address = 0;  ///< as in StackFrame

    auto operator<=>(const CodeLocation&) const = default;
};

struct Profile {
    Procedures procedures;
    /// `stacks` is filled if stacks were asked for, and `by_location` otherwise.
    StackTable stacks;
    std::map<CodeLocation, SampleWeight> by_location;

    SampleWeight total;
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
    Profiler(SamplingOptions sampling, Target target);

    void start(const Scope& scope) override;
    std::vector<int> descriptors() const override;
    void drain() override;
    void stop() override;
    std::string progress() override;

    /// Complete once `stop` has been called.
    const Profile& profile() const { return profile_; }

protected:
    /// Called with each user-mode stack, the innermost frame first. A benchmark overrides it.
    virtual void on_user_stack(const std::vector<StackFrame>& /*frames*/) {}

private:
    void take_sample(RecordReader record);
    CodeLocation location_of(const SampleHead& sample, ProcessTracker::Process& process);
    StackTable::Id stack_of(const SampleHead& sample, RecordReader record, ProcessTracker::Process& process);

    SamplingOptions sampling_;
    Target target_;
    Profile profile_;
    Unwinder unwinder_;
    std::optional<ProcessTracker> processes_;
    std::optional<PerfSampler> sampler_;
    std::vector<StackFrame> frames_;
};

}  // namespace cpc::client
