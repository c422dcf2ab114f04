#include "measuring/series.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <numeric>
#include <random>

#include "base/text.hpp"
#include "output/output.hpp"
#include "output/printable.hpp"
#include "output/readable.hpp"

namespace cpc::client {
namespace {

/// A line on the terminal that says how far the runs have got, for as long as the object lives.
class ProgressLine {
public:
    explicit ProgressLine(std::size_t runs) : runs_(runs) {}
    ProgressLine(const ProgressLine&) = delete;
    ProgressLine& operator=(const ProgressLine&) = delete;
    ~ProgressLine() { show(""); }

    void begin_run(bool warm_up) {
        const Duration spent = std::chrono::steady_clock::now() - start_;
        const std::string left =
            done_ == 0 ? ""
                       : ", about " + readable_duration(spent.count() / done_ * (runs_ - done_)) + " left";
        show(fmt::format("Run {} of {}{}{}", ++done_, runs_, warm_up ? " (warm-up)" : "", left));
    }

    void show(const std::string& text) const {
        if (shown_) {
            std::fprintf(stderr, "\r\033[K%s", text.c_str());
        }
    }

private:
    bool shown_ = isatty(STDERR_FILENO) != 0;
    std::size_t runs_;
    std::size_t done_ = 0;
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

void show_last_lines(int fd) {
    std::string text(2048, '\0');
    const off_t start = std::max<off_t>(lseek(fd, 0, SEEK_END) - std::ssize(text), 0);
    text.resize(std::max<ssize_t>(pread(fd, text.data(), text.size(), start), 0));
    for (const std::string& line : split(trimmed(text), '\n')) {
        Output::standard_error().write(printable(line).text + "\n");
    }
}

Measurement run_quietly(Meter& meter, const std::vector<std::string>& command, const std::string& name,
                        const ProgressLine& progress) {
    const Descriptor nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
    const std::unique_ptr<FILE, int (*)(FILE*)> errors(std::tmpfile(), std::fclose);
    if (!nothing || !errors || fcntl(fileno(errors.get()), F_SETFD, FD_CLOEXEC) != 0) {
        throw Error::from_errno("hide the command's output");
    }
    Measurement measurement = meter.run(command, true, {nothing.get(), nothing.get(), fileno(errors.get())});
    if (measurement.end.signalled) {
        throw Error("finish the runs", "a signal stopped them");
    }
    if (measurement.end.status != 0) {
        progress.show("");
        show_last_lines(fileno(errors.get()));
        throw Error("measure " + name, "it failed with status " + std::to_string(measurement.end.status));
    }
    meter.complete(measurement);
    return measurement;
}

void add_run(Series& series, const Measurement& measurement) {
    for (std::size_t index = 0; index < series.measures.size(); ++index) {
        const std::string& name = series.measures[index].name;
        const Amount& amount = measurement.amounts[index];
        if (!amount.known() || amount.partial()) {
            throw Error("count " + quote(name), "it was not counted for the whole of a run", 0,
                        "Choose fewer events with --event.");
        }
        series.samples[index].push_back(static_cast<double>(amount.value));
        if (amount.estimated() && std::ranges::count(series.estimated, name) == 0) {
            series.estimated.push_back(name);
        }
    }
}

}  // namespace

Options repeat_options(const std::string& repeat_help) {
    return {{"--repeat", "N", repeat_help},
            {"--warmup", "N", "Runs before those, which do not count (default: 1)"},
            {"--save", "FILE", "Keep the results as a baseline for `cpc compare`"}};
}

Repeats repeats_of(const Arguments& arguments, std::int64_t fewest, std::int64_t usual) {
    return {static_cast<std::size_t>(arguments.integer("--repeat", fewest, most_repeats).value_or(usual)),
            static_cast<std::size_t>(arguments.integer("--warmup", 0, most_repeats).value_or(1))};
}

void choose_measures(Meter& meter, const std::vector<std::string>& asked) {
    for (const std::string& name : asked) {
        meter.require(name);
    }
    if (asked.empty()) {
        for (const char* name :
             {"instructions:u", charged_time_name, "cpu-time", "cycles", "page-faults", "context-switches"}) {
            meter.add_if_counted(name);
        }
    }
    meter.add(wall_time_name);
    meter.add(peak_memory_name);
}

std::vector<Series> run_series(Meter& meter, const std::vector<std::vector<std::string>>& commands,
                               const Repeats& repeats) {
    std::vector<Series> all(commands.size(),
                            {meter.measures(), std::vector<std::vector<double>>(meter.measures().size())});
    std::vector<std::size_t> order(commands.size());
    std::iota(order.begin(), order.end(), 0);
    std::minstd_rand random(std::random_device{}());
    ProgressLine progress(commands.size() * (repeats.warm_ups + repeats.runs));
    for (std::size_t round = 0; round < repeats.warm_ups + repeats.runs; ++round) {
        for (const std::size_t which : order) {
            progress.begin_run(round < repeats.warm_ups);
            const char* name = commands.size() == 1 ? "the command" : which == 0 ? "A" : "B";
            const Measurement measurement = run_quietly(meter, commands[which], name, progress);
            if (round >= repeats.warm_ups) {
                add_run(all[which], measurement);
            }
        }
        // So that neither always runs on what the other left in the caches.
        std::ranges::shuffle(order, random);
    }
    return all;
}

}  // namespace cpc::client
