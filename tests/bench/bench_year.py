"""A simulated year of a 64-core host, through the real ledger and store with the default settings."""
import json
import subprocess

from harness import BUILD, scratch_directory


def run(report):
    with scratch_directory() as directory:
        year = json.loads(subprocess.check_output(
            [BUILD / "tests/bench/simulated-year", "--config", "/dev/null", "--state-dir", directory]))
    assert year["days"] == 365, year
    report.figure("groupings with a total that is not exact", [year["wrong_groupings"]], "", at_most=0)
    report.figure("the database and its WAL, at most", [year["peak_bytes"] / 2**20], "MiB", at_most=1024)
    first, *_, last = year["resident_bytes"]
    report.figure("resident memory after 329 days", [first / 1e6], "MB")
    report.figure("resident memory at the end", [last / 1e6], "MB")
    report.figure("the one over the other", [last / first], "x", at_most=1.5)
    for query, target in [("by user", 200), ("by user, in days", None), ("by cgroup, in days", None)]:
        report.figure(f"the year {query}", [ns / 1e6 for ns in year[query]], "ms", at_most=target)
