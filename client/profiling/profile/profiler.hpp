// Samples are unwound as they arrive, and only sums are kept: memory follows the code that ran, not the time.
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
    /// One of these two, by Sampling::stack_bytes.
    StackTable stacks;
    std::map<Hit, Weight> hits;

    Weight total;
    std::uint64_t lost = 0;
    /// The samples whose stacks do not reach their first frame.
    std::uint64_t too_deep = 0;
    std::uint64_t broken = 0;
    /// How often the kernel held sampling back.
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

    /// Whole after `stop`.
    const Profile& profile() const { return profile_; }

protected:
    /// Hears each stack in user mode, the innermost frame first.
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
