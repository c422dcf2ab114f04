#include "sharing/govern/loop.hpp"

#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "sharing/charging.hpp"
#include "sharing/govern/feed.hpp"
#include "sharing/govern/sheet.hpp"

namespace cpc::client::govern {
namespace {

using Clock = std::chrono::steady_clock;

/// For this many intervals without a measurement the weights are kept, which outlasts a restart of the
/// daemon.
constexpr int most_blind_intervals = 10;

void restore_and_tell(Journal& journal, const std::string& occasion) {
    if (const std::size_t restored = journal.restore()) {
        tell_user("restored " + std::to_string(restored) + (restored == 1 ? " weight" : " weights") +
                  occasion + ".");
    }
}

std::string unit_to_govern_by(const Settings& settings) {
    const Document status = Session(settings.endpoint).status();
    if (status.root()["privileged"].integer() != 1) {
        throw Error("govern", "the daemon shows this user only their own threads", 0,
                    "Run it as root; for --dry-run, membership of group cpc is enough.");
    }
    return choose_unit(events_of(status.root()["events"]), settings.unit).name;
}

/// Throws Error unless every row has its whole count: one that lacks a part would look cheap.
std::vector<Usage> usage_in(const Table& answer, const EventStatus& unit) {
    std::vector<Usage> usage;
    for (std::size_t row = 0; row < answer.rows(); ++row) {
        const Amount charged = answer.count(row, answer.event_index(unit.name), Part::charged);
        if (!charged.known() || charged.partial()) {
            throw Error("charge in " + quote(unit.name), "it is counted for only a part of the time", 0,
                        "See `cpc status`.");
        }
        usage.push_back({answer.text(row, "cgroup").value_or(""), charged.value,
                         answer.count(row, cpu_time_column).value});
    }
    return usage;
}

class Loop {
public:
    Loop(const Settings& settings, std::string unit, const Cgroups& cgroups, Journal* journal)
        : settings_(settings),
          unit_(std::move(unit)),
          journal_(journal),
          feed_(settings.endpoint, settings.interval),
          governor_(settings.families, cgroups, journal, tell_user),
          printer_(settings.format.value_or(Format::table)) {}

    void run() {
        for (std::int64_t done = 0; !feed_.stopped() && done != settings_.count;) {
            if (const auto measured = measure()) {
                const auto outcomes = governor_.step(measured->usage, measured->length);
                if (settings_.format) {
                    printer_.print(sheet_of(outcomes, measured->answer, measured->unit, settings_.dry_run));
                }
                ++done;
            } else if (journal_ != nullptr &&
                       Clock::now() - last_measured_ > most_blind_intervals * settings_.interval) {
                restore_and_tell(*journal_, ", for want of measurements");
            }
        }
    }

private:
    struct Measured {
        Table answer;
        EventStatus unit;
        std::vector<Usage> usage;
        Duration length;
    };

    std::optional<Measured> measure() {
        try {
            auto answer = feed_.next();
            return answer ? accept(std::move(*answer)) : std::nullopt;
        } catch (const Error& error) {
            began_.reset();
            if (!std::exchange(blind_, true)) {
                tell_user(std::string(error.what()) + " The governor waits.");
            }
            return std::nullopt;
        }
    }

    std::optional<Measured> accept(Table answer) {
        // Any tenant can start a virtual machine, and that must not stop the governor.
        if (!settings_.unit && choose_unit(answer.events, unit_).reason == guests_reason) {
            tell_user(unit_ + " stops inside virtual machines, so governing in cpu-time from now on.");
            unit_ = "cpu-time";
        }
        EventStatus unit = choose_unit(answer.events, unit_);
        std::vector<Usage> usage = usage_in(answer, unit);
        const Duration length = answer.elapsed;
        const auto now = Clock::now();
        // The cgroups' files must have been read over the same stretch, which is not so for the first answer,
        // nor for those that queued up while this process stood still.
        const auto began = std::exchange(began_, now);
        if (!began || std::chrono::abs(now - *began - length) >= length / 4) {
            governor_.begin();
            return std::nullopt;
        }
        last_measured_ = now;
        if (std::exchange(blind_, false)) {
            tell_user("measuring again.");
        }
        return Measured{std::move(answer), std::move(unit), std::move(usage), length};
    }

    const Settings& settings_;
    std::string unit_;
    Journal* journal_;
    Feed feed_;
    Governor governor_;
    Printer printer_;
    std::optional<Clock::time_point> began_;
    Clock::time_point last_measured_ = Clock::now();
    bool blind_ = false;
};

}  // namespace

void govern(const Settings& settings) {
    const Cgroups cgroups = Cgroups::mounted();
    cgroups.require_features();
    if (settings.dry_run) {
        Loop(settings, unit_to_govern_by(settings), cgroups, nullptr).run();
        return;
    }

    Journal journal(journal_directory, cgroups);
    restore_and_tell(journal, " that an earlier governor had left");
    const std::string unit = unit_to_govern_by(settings);
    tell_user("governing in " + unit + ".");
    try {
        Loop(settings, unit, cgroups, &journal).run();
    } catch (...) {
        restore_and_tell(journal, "");
        throw;
    }
    restore_and_tell(journal, "");
}

void restore() {
    Journal journal(journal_directory, Cgroups::mounted());
    restore_and_tell(journal, "");
}

}  // namespace cpc::client::govern
