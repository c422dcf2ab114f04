"""Busy and idle time of each core."""
import os
import time
from pathlib import Path

from harness import Program
from harness.checks import only, total

TICK_NS = 1e9 / os.sysconf("SC_CLK_TCK")


def kernel_times():
    """For each CPU, the kernel's idle time, and the time that may have fallen on the idle task as well."""
    times = {}
    for line in Path("/proc/stat").read_text().splitlines():
        name, *ticks = line.split()
        if name.startswith("cpu") and name != "cpu":
            idle, iowait, irq, softirq, steal = (int(tick) * TICK_NS for tick in ticks[3:8])
            times[int(name[3:])] = (idle + iowait, irq + softirq + steal)
    return times


def test_every_online_cpu_has_a_row(daemon):
    assert sorted(row["cpu"] for row in daemon.rows("cores")) == sorted(kernel_times())


def test_idle_time_agrees_with_the_kernel(daemon):
    def look():
        return kernel_times(), daemon.rows("cores"), kernel_times()

    earliest, before, early = look()
    time.sleep(2)
    late, after, latest = look()
    slack = 15 * TICK_NS
    for cpu in earliest:
        idle = only(after, cpu=cpu)["idle"]["cpu-time"] - only(before, cpu=cpu)["idle"]["cpu-time"]
        stolen = latest[cpu][1] - earliest[cpu][1]
        assert late[cpu][0] - early[cpu][0] - stolen - slack <= idle
        assert idle <= latest[cpu][0] - earliest[cpu][0] + stolen + slack


def test_work_is_charged_to_the_core_that_did_it(daemon):
    with Program("measured", "still", "cpu-time") as measured:
        measured.read()
        before = daemon.rows("cores")
        measured.resume()
        report = measured.read()
        after = daemon.rows("cores")
    busy = [only(rows, cpu=report["cpu"])["counts"]["cpu-time"] for rows in (before, after)]
    assert busy[1] - busy[0] >= report["counts"]["cpu-time"] * 0.995


def test_the_idle_task_is_nobodys(start_daemon):
    daemon = start_daemon()
    daemon.wait_for_rollup()
    assert not [row for row in daemon.rows("threads") if row["tid"] == 0 or row["name"].startswith("swapper")]
    until = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 1))
    time.sleep(1)
    daemon.wait_for_rollup()
    users = daemon.cpc("history", "--by", "user", "--until", until)
    cores = daemon.rows("history", "--by", "core", "--until", until)
    busy = total(cores, "cpu-time")
    assert total(users["rows"], "cpu-time") + users["unattributed"]["cpu-time"] == busy > 0
