#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/common_options.hpp"
#include "commands/commands.hpp"
#include "profiling/profile/flat_report.hpp"
#include "profiling/profile/stack_report.hpp"
#include "profiling/profile/summary.hpp"
#include "system/held_signals.hpp"
#include "system/proc_files.hpp"

namespace cpc::client {
namespace {

EventSpec event_of(const Arguments& arguments) {
    const std::string name = arguments.text("--event").value_or("cycles");
    if (name == "cpu-time") {
        throw Error("sample \"cpu-time\"", "only the daemon counts that", 0, "Use \"cpu-clock\".");
    }
    // resolve_event refuses :u and :k on a clock, which can be sampled in one mode but not counted so.
    const std::string stem = name.substr(0, name.find(':'));
    const bool clock = stem == "cpu-clock" || stem == "task-clock";
    const bool one_mode = clock && (name == stem + ":u" || name == stem + ":k");
    EventSpec event = resolve_event(one_mode ? stem : name);
    event.exclude_kernel |= one_mode && name.ends_with('u');
    event.exclude_user |= one_mode && name.ends_with('k');
    if (const auto mode = arguments.text("--mode")) {
        if (event.exclude_user || event.exclude_kernel) {
            throw Error("use --mode", quote(name) + " has a mode already");
        }
        event.exclude_user = mode == "kernel";
        event.exclude_kernel = mode == "user";
    }
    return event;
}

std::uint32_t stack_bytes_of(const Arguments& arguments) {
    if (!wants_stacks(arguments)) {
        arguments.require_with("--stack-size", "--stacks");
        return 0;
    }
    if (arguments.has("--lines")) {
        throw Error("use --lines", "stacks are of whole procedures");
    }
    // A perf record's size field has 16 bits, and the kernel shortens the stack copy to fit.
    constexpr std::uint64_t max_bytes = 65'536;
    const std::uint64_t bytes = parse_bytes(arguments.text("--stack-size").value_or("32K"));
    if (bytes < 64 || bytes > max_bytes) {
        throw Error("use --stack-size", "it must be from 64 bytes to 64K");
    }
    return static_cast<std::uint32_t>(std::min(bytes / 8 * 8, max_bytes - 8));
}

SamplingOptions sampling_of(const Arguments& arguments) {
    SamplingOptions sampling = {.event = event_of(arguments),
                                .event_chosen = arguments.has("--event"),
                                .period = arguments.integer("--period", 1, INT64_MAX),
                                .frequency = arguments.integer("--frequency", 1, INT32_MAX),
                                .stack_bytes = stack_bytes_of(arguments)};
    sampling.mode_chosen =
        arguments.has("--mode") || sampling.event.exclude_user || sampling.event.exclude_kernel;
    sampling.cache_size = arguments.integer("--cache-size", 1, INT32_MAX).value_or(sampling.cache_size);
    if (sampling.period && sampling.frequency) {
        throw Error("use --period", "--frequency is given too");
    }
    if (!sampling.period && !sampling.frequency) {
        // Not 1,000 Hz, which would run in lockstep with a program's own timers.
        sampling.frequency = 999;
    }
    return sampling;
}

/// --name alone selects the processes that have the name now, so it needs no right to sample others.
Scope scope_to_sample(const Target& target) {
    Scope scope = scope_of(target);
    if (!target.name || target.all || !target.command.empty() || !scope.processes.empty() ||
        scope.cgroup_folder) {
        return scope;
    }
    for (const pid_t pid : all_processes()) {
        if (pid != getpid() && read_text(proc_folder(pid) + "/comm") == target.name &&
            access((proc_folder(pid) + "/fd").c_str(), R_OK) == 0) {
            scope.processes.push_back(pid);
        }
    }
    if (scope.processes.empty()) {
        throw Error("use --name " + quote(*target.name), "no process that this user may sample has that name",
                    ESRCH, "With --all or a command, those that start later are taken too.");
    }
    return scope;
}

int profile(const Arguments& arguments, const Target& target, const SamplingOptions& wanted) {
    std::vector<std::string> notes;
    const SamplingOptions sampling = with_fallbacks(wanted, notes);
    const Scope scope = scope_to_sample(target);
    Output output = output_beside_program(arguments);
    Profiler profiler(sampling, target);
    const LoopResult result = run_sampling_loop(target, scope, profiler);
    if (!result.ran) {
        return result.status;
    }

    // From here on, Ctrl-C only stops the symbol lookup; the report is still printed.
    std::optional<HeldSignals> naming(std::in_place);
    show_progress("Naming the code of " + profiler.progress());
    const Profile& profile = profiler.profile();
    const ProcedureNames names = names_of(profile.procedures);
    notes.insert(notes.end(), result.notes.begin(), result.notes.end());
    notes.insert(notes.end(), names.notes.begin(), names.notes.end());
    Sheet sheet = summary_of(sampling, profile, result.elapsed, notes);
    if (sampling.stack_bytes != 0) {
        const NamedStacks stacks = named_stacks(profile.stacks, names, "samples");
        show_progress("");
        naming.reset();
        print_stacks(stacks, std::move(sheet), arguments, std::move(output));
    } else {
        add_flat_rows(sheet, profile, names, arguments.has("--lines"),
                      row_limit_of(arguments).value_or(SIZE_MAX));
        show_progress("");
        naming.reset();
        Printer(format_of(arguments), std::move(output)).print(sheet);
    }
    if (arguments.has("--stats")) {
        tell_user(cache_line(profile.cache));
    }
    return result.status;
}

Action prepare(const Arguments& arguments) {
    row_limit_of(arguments);
    return [arguments, target = target_of(arguments, "profile"), sampling = sampling_of(arguments)] {
        return profile(arguments, target, sampling);
    };
}

}  // namespace

Command profile_command() {
    const Options own = {
        {"--event", "EVENT", "What to sample (default: cycles, or cpu-clock where there is no PMU)"},
        {"--period", "N", "Take a sample every N events"},
        {"--frequency", "N", "Take about N samples for each second of CPU time (default: 999)"},
        {"--mode", "MODE", "Where to sample (default: both, if this user may)", {"user", "kernel", "both"}},
        {"--lines", "", "A row for each line of source, in place of each symbol"},
        {"--stacks", "", "A row for each stack; the formats folded and html imply it"},
        {"--limit", "N", "Only the N busiest rows (default: all, but 20 stacks in a table)"},
        {"--stack-size", "SIZE", "How much of a stack to copy for each sample (default: 32K)"},
        {"--cache-size", "N", "How many unwind rules to keep (default: 65536)"},
        {"--stats", "", "Tell the hits and misses of that cache"},
    };
    return {
        .name = "profile",
        .summary = "Show which code causes an event, by sampling",
        .details =
            "It needs no daemon, and no frame pointers. Ctrl-C prints what has been gathered. With CMD it "
            "exits\n"
            "as CMD did.",
        .examples = {"cpc profile -- make -j8",
                     "cpc profile --pid 4242 --duration 10s --format html --output flame.html",
                     "cpc profile --all --event page-faults --period 100 --stacks"},
        .options = target_options() + own,
        .operands = "CMD [ARG...]",
        .formats = formats_with_stacks,
        .prepare = prepare,
    };
}

}  // namespace cpc::client
