"""A simulated year of a 64-core host with 20,000 new cgroups a day, through the real ledger and store."""
import json
import os
import subprocess

from harness import BUILD, scratch_directory


def run(report):
    with scratch_directory() as directory:
        year = json.loads(subprocess.check_output(
            [BUILD / "tests/bench/simulated-year", "--config", "/dev/null", "--state-dir", directory],
            env=dict(os.environ, TZ="PST8PDT,M3.2.0,M11.1.0")))
    assert year["months"] == 12, year
    report.figure("months with a wrong bill, as they closed", [year["wrong_when_closed"]], "", at_most=0)
    report.figure("months with a wrong bill, at the year's end", [year["wrong_at_end"]], "", at_most=0)
    report.figure("the database and its WAL, at most", [year["peak_bytes"] / 2**20], "MiB", at_most=1024)
    report.figure("the same at the end", [year["bytes"] / 2**20], "MiB")
    first, *_, last = year["resident_bytes"]
    report.figure("resident memory after 329 days", [first / 1e6], "MB")
    report.figure("resident memory at the end", [last / 1e6], "MB")
    report.figure("resident memory at most", [year["peak_resident_bytes"] / 1e6], "MB", at_most=60)
    for query, target in [("the year by user", 200), ("the year by user, in days", None),
                          ("June by cgroup at depth 2", 500),
                          ("the last month by cgroup at depth 2", 500)]:
        report.figure(query, [ns / 1e6 for ns in year[query]], "ms", at_most=target)
