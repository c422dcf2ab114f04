#include "profiling/profile/profiler.hpp"

#include "base/clock.hpp"
#include "base/text.hpp"
#include "output/readable.hpp"

namespace cpc::client {
namespace {

constexpr std::size_t max_profile_frames = 2048;

int mode_of(const SampleHead& sample) {
    return sample.header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
}

}  // namespace

Profiler::Profiler(SamplingOptions sampling, Target target)
    : sampling_(std::move(sampling)),
      target_(std::move(target)),
      unwinder_(profile_.procedures, sampling_.cache_size) {}

void Profiler::start(const Scope& scope) {
    const std::string operation = "sample " + quote(sampling_.event.name);
    // Holds a quarter of a second of default-sized stacks: time enough to load a large program's symbols.
    constexpr std::size_t ring_bytes = std::size_t{8} << 20;
    processes_.emplace(scope, operation);
    sampler_.emplace(
        attributes_of(sampling_), scope,
        PerfSampler::Options{sampling_.stack_bytes != 0 ? ring_bytes : ring_bytes / 8, false, operation});
}

std::vector<int> Profiler::descriptors() const {
    std::vector<int> all = sampler_->descriptors();
    const std::vector<int> more = processes_->descriptors();
    all.insert(all.end(), more.begin(), more.end());
    return all;
}

void Profiler::drain() {
    const std::uint64_t now_ns = monotonic_ns();
    sampler_->read_until(now_ns, [&](RecordReader record) {
        const auto type = RecordReader(record).take<perf_event_header>().type;
        profile_.throttled += type == PERF_RECORD_THROTTLE ? 1 : 0;
        if (type == PERF_RECORD_SAMPLE) {
            take_sample(record);
        }
    });
    processes_->advance_to(now_ns);
}

void Profiler::stop() {
    sampler_->stop();
    drain();
    profile_.lost = sampler_->lost();
    profile_.cache = unwinder_.cache_stats();
    profile_.notes = processes_->notes();
}

std::string Profiler::progress() {
    return readable_count(profile_.total.samples) + " samples";
}

void Profiler::take_sample(RecordReader record) {
    const auto sample = record.take<SampleHead>();
    processes_->advance_to(sample.time_ns);
    if (target_.tid && sample.tid != *target_.tid) {
        return;
    }
    ProcessTracker::Process& process = processes_->at(sample.pid);
    if (target_.name && process.name != *target_.name) {
        return;
    }
    const SampleWeight weight = {1, sampling_.period ? *sampling_.period : record.take<std::uint64_t>()};
    profile_.total += weight;
    if (sampling_.stack_bytes == 0) {
        profile_.by_location[location_of(sample, process)] += weight;
    } else {
        profile_.stacks.add(stack_of(sample, record, process), weight);
    }
}

CodeLocation Profiler::location_of(const SampleHead& sample, ProcessTracker::Process& process) {
    Procedures& procedures = profile_.procedures;
    const ProcedureId application = procedures.pseudo_frame(process.name);
    if (mode_of(sample) == PERF_RECORD_MISC_KERNEL) {
        return {application, procedures.in_kernel(sample.address)};
    }
    if (mode_of(sample) != PERF_RECORD_MISC_USER) {
        return {application, procedures.pseudo_frame("[guest]")};
    }
    const auto frame = unwinder_.frame_at(process.space, sample.address);
    return frame ? CodeLocation{application, frame->procedure, frame->address}
                 : CodeLocation{application, procedures.pseudo_frame(unknown_name)};
}

StackTable::Id Profiler::stack_of(const SampleHead& sample, RecordReader record,
                                  ProcessTracker::Process& process) {
    const auto kernel_chain = record.bytes(record.take<std::uint64_t>() * 8);
    const auto abi = record.take<std::uint64_t>();
    StackEnd end = StackEnd::complete;
    frames_.clear();
    // Kernel threads have no user-mode registers, nor do threads that have nearly exited.
    if (abi != PERF_SAMPLE_REGS_ABI_NONE) {
        const Registers registers =
            Registers::from(record.bytes(arch::perf_order.size() * 8).data(), arch::perf_order);
        const auto buffer = record.bytes(record.take<std::uint64_t>());
        const auto stack = buffer.first(
            buffer.empty() ? 0 : std::min<std::size_t>(record.take<std::uint64_t>(), buffer.size()));
        end = unwinder_.unwind(process.space, registers,
                               abi == PERF_SAMPLE_REGS_ABI_64 ? stack : stack.first(0),
                               abi == PERF_SAMPLE_REGS_ABI_64 ? max_profile_frames : 1, frames_);
        // A copy that is shorter than its buffer ended at an absent page, so a larger buffer would not help.
        const bool too_deep =
            end == StackEnd::too_deep && abi == PERF_SAMPLE_REGS_ABI_64 && stack.size() == buffer.size();
        profile_.too_deep += too_deep ? 1 : 0;
        profile_.broken += end != StackEnd::complete && !too_deep ? 1 : 0;
        on_user_stack(frames_);
    }

    Procedures& procedures = profile_.procedures;
    StackTable::Id stack = profile_.stacks.user_stack(procedures, process.name, frames_, end);
    // The kernel's chain is a context marker, the sampled address, and then return addresses.
    for (std::size_t at = kernel_chain.size(); at > 16; at -= 8) {
        if (const auto address = RecordReader(kernel_chain.subspan(at - 8)).take<std::uint64_t>();
            address < PERF_CONTEXT_MAX) {
            stack = profile_.stacks.callee(stack, procedures.in_kernel(address - 1));
        }
    }
    const bool has_leaf = mode_of(sample) == PERF_RECORD_MISC_USER && !frames_.empty();
    return has_leaf ? stack : profile_.stacks.callee(stack, location_of(sample, process).procedure);
}

}  // namespace cpc::client
