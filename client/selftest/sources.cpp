#include <libcpc.hpp>

#include <cmath>
#include <cstdlib>
#include <memory>

#include "pmu/perf_event.hpp"
#include "pmu/trial.hpp"
#include "selftest/checks.hpp"
#include "selftest/worker.hpp"

namespace cpc::client::selftest {
namespace {

/// One run of a load, in a thread of its own, with libcpc held to one of its sources.
class Round {
public:
    /// `user_only` is the mode to try first.
    Round(const Load& load, const CpuInfo& cpu, bool user_only, const char* libcpc_source)
        : load_(load), cpu_(cpu), user_only_(user_only) {
        setenv("CPC_SOURCE", libcpc_source, 1);  // NOLINT(concurrency-mt-unsafe): no other thread reads it
        worker_.run([&] {
            open_private_event();
            bind_set(std::string_view(libcpc_source) == "perf" ? private_user_only_ : user_only_);
        });
    }
    Round(const Round&) = delete;
    ~Round() {
        worker_.run([&] { set_.reset(); });
    }

    Tid tid() const { return worker_.tid(); }
    const std::string& why_not_here() const { return why_not_here_; }

    void run() {
        const auto before = read_perf_event(event_.get());
        worker_.run([&] {
            libcpc::Counts total;
            {
                const auto scope = set_ ? std::make_optional<libcpc::Scope>(*set_, total) : std::nullopt;
                expected_ = load_.run();
            }
            by_libcpc_ = set_ && total.complete() ? std::optional(total[0]) : std::nullopt;
        });
        if (const auto after = read_perf_event(event_.get()); before && after) {
            by_perf_ = after->value - before->value;
        }
    }

    Outcome of_perf() const { return outcome("perf", by_perf_, private_user_only_, why_no_event_); }
    Outcome of_libcpc(const char* source) const {
        return outcome(source, by_libcpc_, set_user_only_, why_no_set_);
    }

    Outcome outcome(const char* source, std::optional<Count> counted, bool user_only,
                    const std::string& why_not) const {
        Outcome outcome = {std::string(load_.event) + (user_only ? ":u" : ""), cpu_.kind, source,
                           is_time() ? Style::duration : Style::count};
        if (!counted) {
            outcome.reason = why_not.empty() ? "other perf users took its counter" : why_not;
            return outcome;
        }
        outcome.expected = expected_;
        outcome.counted = counted;
        const auto peer = static_cast<double>(by_perf_.value_or(0));
        // Where only one of the two has kernel mode, it has the interrupts too.
        const double tolerance = load_.tolerance + (user_only == private_user_only_ ? 0 : 0.2);
        if (by_perf_ && std::abs(static_cast<double>(*counted) - peer) >
                            peer * tolerance + static_cast<double>(load_.slack)) {
            outcome.reason = "a private perf event counted " + to_decimal(*by_perf_);
        }
        return outcome;
    }

private:
    bool is_time() const { return std::string_view(load_.event) == "cpu-time"; }

    void open_private_event() {
        EventSpec event = resolve_event(is_time() ? "task-clock" : load_.event);
        if (const Trial trial = try_events({event}).front(); trial.result != Trial::counts) {
            why_no_event_ = trial.reason;
            why_not_here_ =
                trial.result == Trial::denied || trial.result == Trial::never_ran ? "" : trial.reason;
            return;
        }
        // task-clock counts both modes whatever it is told.
        for (const bool user_only : {user_only_, true}) {
            event.exclude_kernel = user_only;
            perf_event_attr attributes = on_pmu(attributes_of(event), cpu_.pmu_type);
            attributes.pinned = 1;
            private_user_only_ = user_only && !is_clock(event);
            if ((event_ = open_perf_event(attributes, 0, -1))) {
                return;
            }
        }
        why_no_event_ = "this process may not open it";
    }

    void bind_set(bool user_only) {
        set_user_only_ = user_only;
        try {
            set_ = std::make_unique<libcpc::Counters>(std::vector<std::string>{load_.event},
                                                      CPC_COUNT_USER | (user_only ? 0 : CPC_COUNT_SYSTEM));
        } catch (const std::system_error& error) {
            // The whole message may name the socket's path.
            why_no_set_ =
                why_no_event_.empty() ? "it cannot be bound: " + error.code().message() : why_no_event_;
        }
    }

    const Load& load_;
    const CpuInfo& cpu_;
    bool user_only_;
    bool private_user_only_ = user_only_;
    bool set_user_only_ = false;
    Descriptor event_;
    std::unique_ptr<libcpc::Counters> set_;
    std::string why_no_event_, why_no_set_;
    /// Why nothing on this machine can count the event.
    std::string why_not_here_;
    Range expected_;
    std::optional<Count> by_perf_, by_libcpc_;
    Worker worker_{cpu_.cpu};
};

std::string why_not_compared(const std::optional<EventStatus>& event, const DaemonView& daemon) {
    if (!event) {
        return daemon.absence().empty() ? "the daemon does not count it; add it to --events"
                                        : daemon.absence();
    }
    return event->state == "counting" ? "" : "the daemon has it " + event->state + ": " + event->reason;
}

}  // namespace

Outcomes compare_sources(const Load& load, const CpuInfo& cpu, DaemonView& daemon) {
    const std::optional<EventStatus> event = daemon.find_event(load.event);
    const std::string why_not = why_not_compared(event, daemon);
    const bool user_only =
        why_not.empty() && !is_builtin(event->name) && resolve_event(event->name).exclude_kernel;

    Round own(load, cpu, user_only, "perf");
    if (!own.why_not_here().empty() && !why_not.empty()) {
        return {{.check = load.event, .core_kind = cpu.kind, .source = "all", .reason = own.why_not_here()}};
    }
    const auto by_daemon = [&] {
        const Table table = why_not.empty() ? daemon.totals(own.tid()) : Table();
        return table.rows() != 0 ? table.count(0, table.event_index(event->name)) : Amount::unknown();
    };
    const Amount before = by_daemon();
    own.run();
    const Amount after = by_daemon();
    const bool whole = before.known() && after.known() && !after.partial() && !after.estimated();
    Outcomes outcomes = {own.of_perf(), own.of_libcpc("libcpc"),
                         own.outcome("cpcd", whole ? std::optional(after.value - before.value) : std::nullopt,
                                     user_only, why_not.empty() ? no_totals_reason : why_not)};
    if (why_not.empty()) {
        Round served(load, cpu, user_only, "daemon");
        served.run();
        outcomes.push_back(served.of_libcpc("libcpc+cpcd"));
    }
    return outcomes;
}

}  // namespace cpc::client::selftest
