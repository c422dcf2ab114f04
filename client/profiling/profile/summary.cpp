#include "profiling/profile/summary.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "output/readable.hpp"
#include "pmu/topology.hpp"
#include "wire/json_writer.hpp"

namespace cpc::client {
namespace {

/// The model in /proc/cpuinfo. On arm64 that file has only implementer and part numbers.
std::string cpu_model() {
    std::string model;
    for (const std::string& line : split(read_text("/proc/cpuinfo").value_or(""), '\n')) {
        const std::string value = line.substr(std::min(line.find(':'), line.size())).erase(0, 2);
        if (line.starts_with("model name")) {
            return value;
        }
        if (line.starts_with("CPU implementer")) {
            model = "arm64, implementer " + value;
        } else if (line.starts_with("CPU part")) {
            return model + ", part " + value;
        }
    }
    return "unknown";
}

void add_notes(const SamplingOptions& sampling, const Profile& profile, std::vector<std::string>& notes) {
    notes.insert(notes.end(), profile.notes.begin(), profile.notes.end());
    const auto note = [&](std::uint64_t count, const std::string& text) {
        if (count != 0) {
            notes.push_back(fmt::format("{}: {}.", text, count));
        }
    };
    note(profile.lost, "Samples that were lost for coming too fast, which a lower rate would avoid");
    note(profile.throttled, "Times that the kernel held sampling back for its cost, which skews the shares");
    note(profile.too_deep, "Stacks that are truncated for being deeper than the --stack-size of " +
                               readable_bytes(sampling.stack_bytes));
    note(profile.broken, "Stacks that are truncated where neither a table nor a frame pointer leads on");
    if (profile.total.samples == 0) {
        notes.emplace_back("No sample was taken: the target did too little of this, or had no counter.");
    }
}

}  // namespace

Sheet summary_of(const SamplingOptions& sampling, const Profile& profile, Duration elapsed,
                 std::vector<std::string> notes) {
    add_notes(sampling, profile, notes);
    const std::string model = cpu_model();
    const std::string mode = sampling.mode();
    const std::uint64_t samples = profile.total.samples;
    const std::uint64_t truncated = profile.too_deep + profile.broken;
    const std::optional<Count> period = sampling.period ? *sampling.period
                                        : samples != 0  ? std::optional(profile.total.count / samples)
                                                        : std::nullopt;
    std::string rate =
        period ? fmt::format("period {}{}", *period, is_clock(sampling.event) ? " ns" : "") : "";
    if (sampling.frequency) {
        rate = fmt::format("{} Hz{}", *sampling.frequency, period ? ", mean " + rate : "");
    }

    Sheet sheet = {.notes = notes};
    sheet.heading = {
        fmt::format("CPU: {}, {} online", model, read_online_cpus().size()),
        fmt::format("Event: {} in {} mode, {}", sampling.event.name,
                    mode == "both" ? "user and kernel" : mode, rate),
        fmt::format("Samples: {} in {}, {} lost{}", samples, readable_duration(elapsed.count()), profile.lost,
                    sampling.stack_bytes != 0 ? fmt::format(", {} truncated", truncated) : ""),
        "",
    };
    sheet.members = [=, &sampling, &profile](JsonWriter& json) {
        const auto optional = [&](const char* key, std::optional<Count> number) {
            number ? json.key(key).count(*number) : json.key(key).null();
        };
        json.key("cpu").string(model).key("event").string(sampling.event.name).key("mode").string(mode);
        optional("frequency", sampling.frequency);
        optional("sample_period", period);
        json.key("elapsed_ns").integer(elapsed.count()).key("samples").count(samples);
        json.key("count").count(profile.total.count).key("lost").count(profile.lost);
        optional("truncated", sampling.stack_bytes != 0 ? std::optional(truncated) : std::nullopt);
        json.key("cache").begin_object().key("hits").count(profile.cache.hits);
        json.key("misses").count(profile.cache.misses).key("evictions").count(profile.cache.evictions);
        json.end_object().key("notes").strings(notes);
    };
    return sheet;
}

std::string cache_line(const CacheStats& cache) {
    return fmt::format("the cache of {} unwind rules had {} hits, {} misses and {} evictions.",
                       cache.capacity, cache.hits, cache.misses, cache.evictions);
}

}  // namespace cpc::client
