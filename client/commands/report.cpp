#include "sharing/report/report.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "commands/commands.hpp"
#include "querying/fleet/fleet_source.hpp"
#include "querying/fleet/options.hpp"
#include "querying/options.hpp"
#include "sharing/charging.hpp"
#include "sharing/report/daemon_source.hpp"
#include "sharing/report/page.hpp"
#include "sharing/report/report_sheet.hpp"

namespace cpc::client {
namespace {

/// All but what the shares file says.
Request request_of(const Arguments& arguments) {
    const auto by = arguments.text("--by");
    Request request = {
        .by = by == "cgroup"    ? Key::cgroup
              : by == "command" ? Key::command
              : by == "host"    ? Key::host
                                : Key::user,
        .algorithm = arguments.text("--algorithm") == "fair-tree" ? Algorithm::fair_tree : Algorithm::classic,
        .for_page = arguments.text("--format") == "html",
    };
    if (const auto half_life = arguments.text("--half-life")) {
        try {
            request.half_life = parse_half_life(*half_life);
        } catch (const Error& error) {
            throw error.within("--half-life");
        }
    }
    if (const auto price = arguments.text("--price")) {
        const auto unit = arguments.text("--unit");
        if (!unit && price->find('/') != std::string::npos && !price->ends_with("total")) {
            throw Error("use --price", "a rate needs --unit, since the default depends on what was counted");
        }
        request.price = parse_price(*price, Unit{unit.value_or("")}.is_time());
        request.price_text = *price;
    }
    return request;
}

void print(const Report& report, Format format) {
    if (report.request.for_page) {
        Output().write(page_of(report));
    } else {
        Printer(format).print(sheet_of(report));
    }
}

Report report_on_fleet(const HttpServer& server, const FleetScope& scope,
                       const std::optional<std::string>& unit, const Request& request) {
    Report report;
    Fleet::consult(server, scope, [&](Fleet& fleet) {
        FleetSource source(fleet, unit);
        report = make_report(source, request);
    });
    const auto has_uid = [](const Account& account) {
        return std::any_of(account.users.begin(), account.users.end(),
                           [](const Listed<User>& user) { return user.value.uid.has_value(); });
    };
    if (request.shares &&
        std::any_of(request.shares->accounts().begin(), request.shares->accounts().end(), has_uid)) {
        report.notes.emplace_back(
            "Uids differ between hosts, so those in the shares file match only users that have no name.");
    }
    return report;
}

Action prepare(const Arguments& arguments) {
    std::optional<WallTime> since;
    std::optional<WallTime> until;
    std::tie(since, until) = bounds_of(arguments);
    const auto fleet = fleet_of(arguments);
    const FleetScope scope = {since, until, labels_of(arguments)};
    return [=, request = request_of(arguments), endpoint = endpoint_of(arguments)]() mutable {
        if (const auto file = arguments.text("--shares")) {
            request.shares = load_shares(*file, fleet.has_value());
            request.half_life =
                arguments.has("--half-life") ? request.half_life : request.shares->half_life();
        }
        Report report;
        if (fleet) {
            report =
                report_on_fleet(with_password(*fleet, arguments), scope, arguments.text("--unit"), request);
        } else {
            DaemonSource source(endpoint, since, until, arguments.text("--unit"));
            report = make_report(source, request);
        }
        if (request.shares && arguments.has("--by")) {
            report.notes.emplace_back("The rows are the accounts of the shares file, so --by has no effect.");
        }
        print(report, format_of(arguments));
        return 0;
    };
}

}  // namespace

Command report_command() {
    return {
        .name = "report",
        .summary = "Compare what each account used with its share, and divide the cost",
        .details =
            "The unit is cycles where they were counted, else tsc, else cpu-time. Without --shares, every "
            "row has\n"
            "one share. A PRICE is 1200/total, or a rate: 0.04/1h for a unit of time, 0.02/1T for any "
            "other.\n"
            "A TIME is as in `cpc history`.",
        .examples = {"cpc report --by cgroup --since 7d",
                     "cpc report --shares shares.toml --algorithm fair-tree",
                     "cpc report --since 2026-11-01 --until 2026-12-01 --price 1200/total --format html > "
                     "november.html"},
        .options =
            Options{
                {"--by", "KEY", "What a row is (default: user)", {"user", "cgroup", "command", "host"}},
                {"--shares", "FILE", "A row for each account in this file"},
                {"--algorithm",
                 "NAME",
                 "Which of Slurm's factors (default: classic)",
                 {"classic", "fair-tree"}},
                {"--unit", "EVENT", "The event to charge in"},
                {"--since", "TIME", "Only the rollups that ended after this"},
                {"--until", "TIME", "Only the rollups that ended by this"},
                {"--half-life", "DURATION", "How fast usage fades, or none (default: the file's, else 7d)"},
                {"--price", "PRICE", "Add each row's cost"},
            } +
            fleet_options(),
        .formats = {"table", "json", "csv", "html"},
        .prepare = prepare,
    };
}

}  // namespace cpc::client
