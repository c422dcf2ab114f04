#include "store/losses.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

namespace cpc {
namespace {

constexpr std::size_t most_named = 5;

constexpr std::array<const char*, 4> loss_sentences = {
    "Damage to the database has lost {}. That work is in no row, so these sums are too low.",
    "Damage to the database has lost the cgroups and commands of {}. Totals by user are exact.",
    "Damage to the database has lost the threads and processes of {}. Totals by user, cgroup and command are "
    "exact.",
    "The books do not balance in {}: the work does not add up to the cores. Some of these sums may be "
    "wrong."};

std::string local_time_text(WallTime time) {
    return fmt::format(
        "{:%F %T %Z}",
        fmt::localtime(std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count()));
}

std::string loss_text(const Loss& loss) {
    const std::string which = loss.last_rollup < loss.first_rollup
                                  ? fmt::format("any rollups from {} on", loss.first_rollup)
                              : loss.first_rollup == loss.last_rollup
                                  ? fmt::format("rollup {}", loss.last_rollup)
                                  : fmt::format("rollups {} to {}", loss.first_rollup, loss.last_rollup);
    const std::string from = loss.span.start == WallTime() ? "up" : local_time_text(loss.span.start);
    return fmt::format("{} ({} to {})", which, from, local_time_text(loss.span.end));
}

}  // namespace

void record_loss(Database& database, const Loss& loss) {
    Statement(database, "INSERT INTO loss VALUES (?, ?, ?, ?, ?)")
        .with(loss.first_rollup, loss.last_rollup, loss.span.start, loss.span.end, loss.kind)
        .run();
}

std::vector<Loss> read_losses(Database& database, const HistoryPeriod& period) {
    Statement row(database,
                  "SELECT first_rollup, last_rollup, start_ns, end_ns, kind FROM loss "
                  "WHERE end_ns > ? AND start_ns < ? AND kind BETWEEN 0 AND 3");
    std::vector<Loss> losses;
    for (row.with(period.since.value_or(WallTime::min()), period.until.value_or(WallTime::max()));
         row.next();) {
        losses.push_back({row.integer(0), row.integer(1), {row.time(2), row.time(3)}, row.id<Loss::Kind>(4)});
    }
    return losses;
}

void note_losses(std::vector<Loss> losses, Answer& answer) {
    std::ranges::sort(losses, {}, &Loss::first_rollup);
    std::map<Loss::Kind, std::vector<Loss>> by_kind;
    for (const Loss& loss : losses) {
        std::vector<Loss>& runs = by_kind[loss.kind];
        if (!runs.empty() && runs.back().last_rollup + 1 == loss.first_rollup &&
            loss.last_rollup >= loss.first_rollup) {
            runs.back().last_rollup = loss.last_rollup;
            runs.back().span.end = loss.span.end;
        } else {
            runs.push_back(loss);
        }
    }
    for (const auto& [kind, runs] : by_kind) {
        std::vector<std::string> named;
        for (std::size_t index = 0; index < std::min(runs.size(), most_named); ++index) {
            named.push_back(loss_text(runs[index]));
        }
        if (runs.size() > most_named) {
            named.push_back(fmt::format("and {} more", runs.size() - most_named));
        }
        answer.note(fmt::format(fmt::runtime(loss_sentences.at(raw(kind))), fmt::join(named, ", ")));
    }
}

}  // namespace cpc
