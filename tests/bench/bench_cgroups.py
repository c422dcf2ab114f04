"""The memory and time of reports over 600,000 cgroups that each ran once."""
import os
import subprocess
import time

from harness import cpc_command
from scenario.machine import Machine

ROLLUPS = 60
EACH = 10_000


def peak_and_seconds(command):
    start = time.perf_counter()
    # time(1) starts the command from a small process: a child of this one would inherit its peak.
    done = subprocess.run(["time", "--format=%M", *map(os.fspath, command)], check=True, text=True,
                          stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    return int(done.stderr.split()[-1]) * 1024 / 1e6, time.perf_counter() - start


def run(report):
    with Machine() as machine:
        for rollup in range(ROLLUPS):
            for job in range(rollup * EACH, (rollup + 1) * EACH):
                thread = machine.spawn(100 + job, cgroup=b"/ci.slice/docker-%064x.scope" % job)
                machine.run(thread, cpu_time=1000 + job, cycles=1000 + job)
                machine.exit(thread)
            machine.cut()
        assert machine.cpc("history", "--by", "cgroup", "--limit", 1)["total_rows"] == ROLLUPS * EACH
        for flags, format in [(["--limit", 50], "table"), ([], "html"), (["--depth", 1], "table")]:
            command = cpc_command("report", "--by", "cgroup", *flags, socket=machine.socket, format=format)
            peak, seconds = peak_and_seconds(command)
            name = " ".join(map(str, ["cpc report --by cgroup", *flags, "--format", format]))
            report.figure(name, [peak], "MB", at_most=80)
            report.figure("  in", [seconds], "s")
