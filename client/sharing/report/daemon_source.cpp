#include "sharing/report/daemon_source.hpp"

#include <sys/utsname.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "output/readable.hpp"
#include "sharing/charging.hpp"

namespace cpc::client {
namespace {

WallTime time_of(std::optional<std::int64_t> nanoseconds) {
    return WallTime(Duration(nanoseconds.value_or(0)));
}

Period period_of(const Value& span) {
    return {time_of(span["start_ns"].integer()), time_of(span["end_ns"].integer())};
}

Query query_for(cpcq_grouping by, std::optional<WallTime> since, std::optional<WallTime> until) {
    Query query = {by};
    if (since) {
        query.numbers[CPCQ_OPT_SINCE_NS] = since->time_since_epoch().count();
    }
    if (until) {
        query.numbers[CPCQ_OPT_UNTIL_NS] = until->time_since_epoch().count();
    }
    return query;
}

/// An event's place differs between answers, if the daemon has not always counted the same ones.
std::size_t place_of(const Unit& unit, const Answer& answer) {
    const std::vector<std::string> events = answer.events();
    return std::find(events.begin(), events.end(), unit.name) - events.begin();
}

/// The two parts of a period on either side of a multiple of `grain`, if there is one inside it.
std::optional<std::array<Period, 2>> halves_of(const Period& period, Duration grain) {
    const WallTime middle = period.start + period.length() / 2;
    const WallTime below = middle - middle.time_since_epoch() % grain;
    const WallTime cut = below > period.start ? below : below + grain;
    if (cut >= period.end) {
        return std::nullopt;
    }
    return {{{{period.start, cut}, {cut, period.end}}}};
}

}  // namespace

DaemonSource::DaemonSource(const Endpoint& endpoint, std::optional<WallTime> since,
                           std::optional<WallTime> until, const std::optional<std::string>& wanted_unit)
    : session_(endpoint) {
    const Answer answer = session_.history(query_for(CPCQ_BY_USER, since, until));
    const Value info = answer.info();
    utsname host{};
    uname(&host);
    survey_ = {
        .subject = host.nodename,
        .period = period_of(info["period"]),
        .elapsed = Duration(info["elapsed_ns"].integer().value_or(0)),
        .resolution = Duration(info["resolution_ns"].integer().value_or(0)),
        .complete = !info["unattributed"].is_null(),
    };
    Period recorded = survey_.period;
    for (const Value& span : info["gaps"].members()) {
        const Period gap = survey_.gaps.emplace_back(period_of(span));
        recorded.start = gap.start == survey_.period.start ? gap.end : recorded.start;
        recorded.end = gap.end == survey_.period.end ? gap.start : recorded.end;
    }
    if (info["resolution_ns"].is_null()) {
        survey_.unit = unit_of(session_.status().root()["events"], wanted_unit);
        survey_.unit.coverage = 0;
        return;
    }
    survey_.unit = unit_of(info["events"], wanted_unit);
    for (const Value& note : info["notes"].members()) {
        survey_.notes.push_back(note.text());
    }
    // The first rollup may begin before `since`. Reading from there could take in others that ended too
    // early.
    recorded.start = std::max(recorded.start, since.value_or(recorded.start));
    survey_.recorded = recorded;
}

Remarks DaemonSource::read(const Slicing& slicing, const Take& take) {
    Remarks remarks;
    read_into(slicing, take, remarks);
    return remarks;
}

void DaemonSource::read_into(const Slicing& slicing, const Take& take, Remarks& remarks) {
    constexpr std::array by_key = {CPCQ_BY_USER, CPCQ_BY_CGROUP, CPCQ_BY_COMMAND, CPCQ_BY_USER_CGROUP};
    Query query =
        query_for(by_key.at(static_cast<std::size_t>(slicing.key)), slicing.period.start, slicing.period.end);
    if (slicing.step) {
        query.numbers[CPCQ_OPT_STEP_NS] = slicing.step->count();
    }
    std::optional<Answer> answer;
    try {
        answer = session_.history(query);
    } catch (const Error& error) {
        // Ageing never merges rollups across midnight, so between two reads it moves no work over such a cut.
        // Steps only weigh and draw what the totals have settled, and may be cut anywhere.
        const auto halves = halves_of(slicing.period, slicing.step.value_or(std::chrono::days(1)));
        if (error.code() != E2BIG || !halves) {
            throw;
        }
        for (const Period& half : *halves) {
            read_into({slicing.key, half, slicing.step}, take, remarks);
        }
        return;
    }

    const std::size_t event = place_of(survey_.unit, *answer);
    for (std::size_t row = 0; row < answer->rows(); ++row) {
        Usage usage = {
            .kind = answer->integer(row, CPCQ_ROW_OTHER) == 1 ? Usage::Kind::folded : Usage::Kind::work,
            .cgroup = answer->text(row, CPCQ_ROW_CGROUP).value_or(""),
            .command = answer->text(row, CPCQ_ROW_NAME).value_or(""),
            .step = {time_of(answer->integer(row, CPCQ_ROW_STEP_START_NS)),
                     time_of(answer->integer(row, CPCQ_ROW_STEP_END_NS))},
            .raw = answer->count(row, event),
            .charged = answer->charged(row, event),
        };
        if (const auto uid = answer->integer(row, CPCQ_ROW_UID)) {
            usage.user = {static_cast<std::uint32_t>(*uid), user_name(*uid)};
        }
        take(usage);
    }
    for (const Value& note : answer->info()["notes"].members()) {
        // A part without rollups says so, which is not true of the whole.
        if (answer->rows() > 0) {
            remarks.notes.push_back(note.text());
        }
    }
    remarks.resolution =
        std::max(remarks.resolution, Duration(answer->info()["resolution_ns"].integer().value_or(0)));
    read_unattributed(*answer, slicing, take);
}

/// An answer has one such sum for all its steps, so the steps that hold it are found by halving.
void DaemonSource::read_unattributed(const Answer& answer, const Slicing& slicing, const Take& take) {
    const auto amount = [&](const char* key, std::size_t event) {
        const std::vector<Value> counts = answer.info()[key].members();
        const auto count = event < counts.size() ? counts[event].count() : std::nullopt;
        const unsigned mark = survey_.unit.state == "scaled" ? CPCQ_SCALED
                              : survey_.unit.coverage < 1    ? CPCQ_PARTIAL
                                                             : 0;
        return count ? Amount{*count, CPCQ_COUNTED | mark} : Amount{};
    };
    const std::size_t event = place_of(survey_.unit, answer);
    const Usage usage = {.kind = Usage::Kind::unattributed,
                         .step = slicing.period,
                         .raw = amount("unattributed", event),
                         .charged = amount("unattributed_charged", event)};
    if (usage.raw.value == 0 && amount("unattributed", CPCQ_CPU_TIME).value == 0) {
        return;
    }
    const auto halves = slicing.step ? halves_of(slicing.period, *slicing.step) : std::nullopt;
    if (!halves) {
        take(usage);
        return;
    }
    for (const Period& half : *halves) {
        read_unattributed(session_.history(query_for(CPCQ_BY_CORE, half.start, half.end)),
                          {slicing.key, half, slicing.step}, take);
    }
}

std::string DaemonSource::name_of_user(std::uint32_t uid) const {
    return user_name(uid);
}

}  // namespace cpc::client
