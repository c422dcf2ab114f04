#include "report/report.hpp"

#include "base/error.hpp"
#include "cli/charging.hpp"
#include "cli/shared_options.hpp"
#include "commands/commands.hpp"
#include "report/daemon_source.hpp"
#include "report/page.hpp"
#include "report/report_sheet.hpp"

namespace cpc::client {
namespace {

/// All but what the shares file says.
Request request_of(const Arguments& arguments) {
    const auto by = arguments.text("--by");
    Request request = {
        .by = by == "cgroup"    ? Key::cgroup
              : by == "command" ? Key::command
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

Action prepare(const Arguments& arguments) {
    const WallTime now = std::chrono::system_clock::now();
    const auto since = arguments.time("--since", now);
    const auto until = arguments.time("--until", now);
    if (since && until && *since > *until) {
        throw Error("use --since", "it is later than --until", 0,
                    "A duration such as 10m counts back from now.");
    }
    return [=, request = request_of(arguments), endpoint = endpoint_of(arguments)]() mutable {
        if (const auto file = arguments.text("--shares")) {
            request.shares = load_shares(*file);
            request.half_life =
                arguments.has("--half-life") ? request.half_life : request.shares->half_life();
        }
        DaemonSource source(endpoint, since, until, arguments.text("--unit"));
        Report report = make_report(source, request);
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
            {
                {"--by", "KEY", "What a row is (default: user)", {"user", "cgroup", "command"}},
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
            },
        .formats = {"table", "json", "csv", "html"},
        .prepare = prepare,
    };
}

}  // namespace cpc::client
