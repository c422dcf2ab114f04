#include "measuring/baseline.hpp"

#include <fmt/format.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "base/user_file.hpp"
#include "measuring/statistics.hpp"
#include "output/output.hpp"
#include "pmu/processor.hpp"
#include "pmu/topology.hpp"

namespace cpc::client {
namespace {

using BaselineJson = nlohmann::ordered_json;

constexpr int baseline_version = 1;
constexpr std::size_t most_baseline_kib = 2048;
constexpr const char* save_again = "Save a new baseline on this host.";

/// What counts depend on. The host's name is no part of it, since each run of a CI job has another.
std::map<std::string, std::string> kind_of_host() {
    utsname system{};
    uname(&system);
    return {{"processor", read_processor().model},
            {"architecture", system.machine},
            {"cpus", std::to_string(read_online_cpus().size())},
            {"kernel", system.release}};
}

Series series_in(const BaselineJson& file, const std::string& operation) {
    if (file.at("cpc_baseline") != baseline_version) {
        throw Error(operation, "it is of a later version of cpc");
    }
    for (const auto& [what, here] : kind_of_host()) {
        if (const auto then = file.at("host").at(what).get<std::string>(); then != here) {
            throw Error(operation,
                        fmt::format("it is of another kind of host, with the {} {} and not {}", what,
                                    quote(then), quote(here)),
                        0, save_again);
        }
    }
    Series series = {.estimated = file.at("estimated").get<std::vector<std::string>>(),
                     .shell = file.at("shell").get<bool>()};
    for (const BaselineJson& event : file.at("events")) {
        series.measures.push_back(
            {event.at("name").get<std::string>(), event.at("source").get<std::string>()});
        const auto& samples = series.samples.emplace_back(event.at("samples").get<std::vector<double>>());
        if (samples.size() < fewest_compared_runs || samples.size() > most_repeats ||
            samples.size() != series.runs() || std::ranges::min(samples) < 0) {
            throw Error(operation,
                        fmt::format("each event must have the same number of counts, from {} to {}",
                                    fewest_compared_runs, most_repeats));
        }
    }
    if (series.measures.empty()) {
        throw Error(operation, "it has no events");
    }
    return series;
}

}  // namespace

bool name_one_file(const Arguments& arguments, const std::string& option, const std::string& other) {
    const auto resolved = [&](const std::string& name) {
        std::error_code ignored;
        return std::filesystem::weakly_canonical(
            std::filesystem::absolute(arguments.text(name).value_or(""), ignored), ignored);
    };
    return !resolved(option).empty() && resolved(option) == resolved(other);
}

void check_baseline_files(const Arguments& arguments) {
    for (const std::string option : {"--baseline", "--save"}) {
        if (name_one_file(arguments, "--output", option)) {
            throw Error("use --output", "it names the same file as " + option);
        }
    }
    const auto path = arguments.text("--save");
    if (!path) {
        return;
    }
    std::error_code ignored;
    if (path->empty() || path == "-" || std::filesystem::is_directory(*path, ignored)) {
        throw Error("use --save " + quote(*path), "it is not the name of a file");
    }
    const std::filesystem::path folder = std::filesystem::absolute(*path).parent_path();
    if (access(path->c_str(), W_OK) != 0 && (errno != ENOENT || access(folder.c_str(), W_OK) != 0)) {
        throw Error::from_errno("write to " + quote(*path), "Name a file that you may create.");
    }
}

void save_baseline(const std::string& path, const Series& series) {
    BaselineJson file = {{"cpc_baseline", baseline_version},
                         {"host", kind_of_host()},
                         {"shell", series.shell},
                         {"estimated", series.estimated}};
    for (std::size_t index = 0; index < series.measures.size(); ++index) {
        file["events"].push_back({{"name", series.measures[index].name},
                                  {"source", series.measures[index].source},
                                  {"samples", series.samples[index]}});
    }
    Output(path).write(file.dump(-1, ' ', false, BaselineJson::error_handler_t::replace) + "\n");
}

Series read_baseline(const std::string& path) {
    const std::string text = read_user_file(path, "the baseline", most_baseline_kib);
    const std::string operation = "use the baseline " + quote(path);
    try {
        return series_in(BaselineJson::parse(text), operation);
    } catch (const BaselineJson::exception& error) {
        throw Error(operation, std::string("it is not a file that --save wrote: ") + error.what());
    }
}

void match_baseline(Meter& meter, const std::vector<std::string>& asked, Series& baseline) {
    if (asked.empty()) {
        for (const Measure& measure : baseline.measures) {
            meter.add(measure.name);
        }
    } else {
        choose_measures(meter, asked);
    }
    std::vector<std::vector<double>> samples;
    for (const Measure& now : meter.measures()) {
        const std::string operation = "compare " + quote(now.name) + " with the baseline";
        const auto then = std::ranges::find(baseline.measures, now.name, &Measure::name);
        if (then == baseline.measures.end()) {
            throw Error(operation, "that has not counted it", 0, save_again);
        }
        if (then->source != now.source) {
            throw Error(operation,
                        now.source.empty() ? now.reason
                                           : fmt::format("its source was {}, and is now {}",
                                                         quote(then->source), quote(now.source)),
                        0, save_again);
        }
        samples.push_back(baseline.samples[then - baseline.measures.begin()]);
    }
    baseline.measures = meter.measures();
    baseline.samples = std::move(samples);
}

}  // namespace cpc::client
