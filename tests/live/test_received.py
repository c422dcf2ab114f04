"""Waits, interrupts, stolen and system time, against the kernel's own accounts."""
import os
import re
import subprocess
from pathlib import Path

import pytest

from harness import TIMEOUT, Program, run_program, wait_until
from harness.checks import assert_balanced, only, total
from harness.flood import flood, two_cpus
from harness.machine import HAS_TSC

CPU = min(os.sched_getaffinity(0))
ON_ONE_CPU = ["taskset", "-c", CPU]
TICK_NS = 10**9 // os.sysconf("SC_CLK_TCK")


@pytest.fixture
def hog():
    with Program("loops", "forever", wrapper=ON_ONE_CPU) as running:
        running.read()
        yield


def wait_of(pid, tid):
    return int(Path(f"/proc/{pid}/task/{tid}/schedstat").read_text().split()[1])


def counts_of(daemon, ids):
    return only(daemon.rows("threads", "--exited", "--charged", "--pid", ids["pid"]), tid=ids["tid"])


@pytest.mark.parametrize("mode", ["still", "napping"])
def test_a_threads_wait_agrees_with_schedstat(daemon, hog, mode):
    # Under the ordinary policy a thread that wakes may take the CPU at once, and so hardly wait.
    with Program("measured", mode, "cpu-time", wrapper=[*ON_ONE_CPU, "chrt", "--batch", 0]) as measured:
        ids = measured.read()
        measured.resume()
        measured.read()
        expected = wait_of(ids["pid"], ids["tid"])
        assert expected > 10e6
        assert counts_of(daemon, ids)["counts"]["wait-time"] == pytest.approx(expected, 0.01)


def test_the_waits_of_a_thousand_short_processes_agree_in_sum(daemon, hog):
    children = [subprocess.Popen(["taskset", "-c", str(CPU), "true"]) for _ in range(1000)]
    for child in children:
        os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
    pids = {child.pid for child in children}

    def exited():
        rows = [row for row in daemon.rows("processes", "--exited", "--name", "true") if row["pid"] in pids]
        return sum(row["exited"] for row in rows) == len(pids) and rows

    rows = wait_until(exited, "their last switches")
    expected = sum(wait_of(pid, pid) for pid in pids)
    for child in children:
        child.wait()
    assert expected > 100e6
    assert total(rows, "wait-time") == pytest.approx(expected, 0.01)


def time_in_interrupts(script):
    """From lines like "12.000345678: irq:softirq_entry:". Only the outermost interrupt counts."""
    total_ns = depth = since = 0
    for seconds, nanoseconds, end in re.findall(r"(\d+)\.(\d{9}): +\S+_(entry|exit):", script):
        now = int(seconds) * 10**9 + int(nanoseconds)
        since = since if depth else now
        depth = depth + 1 if end == "entry" else max(depth - 1, 0)
        total_ns += 0 if depth else now - since
    return total_ns


def test_interrupts_agree_with_perfs_trace_and_are_not_charged(daemon, scratch):
    if not two_cpus():
        pytest.skip("steering packets takes two CPUs")
    kinds = ["irq:softirq", "irq:irq_handler"]
    kinds += [f"irq_vectors:{kind}" for kind in ("local_timer", "call_function_single") if HAS_TSC]
    events = ",".join(f"{kind}_{end}" for kind in kinds for end in ("entry", "exit"))
    tracing = ["unshare", "--mount", "sh", "-c",
               'mount -t tracefs trace /sys/kernel/tracing && exec "$@"', "sh"]
    perf = [*tracing, "perf", "record", "-q", "-N", "-m", "32M", "-e", events, "-o", scratch / "trace", "--"]
    with flood(TIMEOUT * 1000):
        ids = run_program("loops", 2_000_000_000, wrapper=[*perf, "taskset", "-c", two_cpus()[0]])
    script = subprocess.check_output(["perf", "script", "--ns", "-F", "time,event", "--tid", str(ids["tid"]),
                                      "-i", scratch / "trace"], text=True)
    row = counts_of(daemon, ids)
    counts = row["counts"]
    print(counts, time_in_interrupts(script))
    assert counts["interrupt-time"] > 0.02 * counts["cpu-time"]
    assert counts["interrupt-time"] == pytest.approx(time_in_interrupts(script), 0.1)

    received = counts["cpu-time"] - counts["interrupt-time"] - counts["steal-time"]
    if all(core["core"] == core["cpu"] for core in daemon.cpc("status")["cores"]):
        assert row["charged"]["cpu-time"] == received
    if HAS_TSC:
        part = row["charged"]["cpu-time"] / counts["cpu-time"]
        assert row["charged"]["tsc"] / counts["tsc"] == pytest.approx(part)


def test_packets_that_a_thread_sends_itself_are_its_own_work(daemon):
    if not two_cpus():
        pytest.skip("the flood takes two CPUs")
    with flood(500, gap_ns=0, steered=False) as sender:
        assert sender.read()["per_second"] > 10_000
        counts = counts_of(daemon, {"pid": sender.pid, "tid": sender.pid})["counts"]
    # Receiving them is about a quarter of its time.
    assert counts["interrupt-time"] < 0.05 * counts["cpu-time"]


def test_stolen_time_sums_to_that_of_proc_stat(daemon):
    def by_kernel():
        return int(Path("/proc/stat").read_text().split()[8]) * TICK_NS

    def bracketed():
        least = by_kernel()
        cores = daemon.rows("cores")
        # The kernel adds it up at each CPU's next tick.
        for cpu in os.sched_getaffinity(0):
            run_program("loops", 100_000_000, wrapper=["taskset", "-c", cpu])
        return least, total(cores, "steal-time") + total(cores, "steal-time", "idle"), by_kernel()

    if daemon.rows("cores")[0]["counts"]["steal-time"] is None:
        pytest.skip("no hypervisor reports stolen time here")
    bracketed()
    first = bracketed()
    # A virtual CPU that wakes often must often wait for a real one.
    for mode in ["napping", "moving"] * 8:
        with Program("measured", mode, "cpu-time") as measured:
            measured.read(), measured.resume(), measured.read()
    last = bracketed()
    slack = (os.cpu_count() + 1) * TICK_NS
    assert last[0] - first[2] - slack <= last[1] - first[1] <= last[2] - first[0] + slack
    if last[0] - first[2] <= slack:
        pytest.skip("too little time was stolen to tell it from none")


def test_system_time_tells_system_calls_from_a_loop(daemon):
    with Program("loops", "syscalls=5000000", 2_000_000_000) as loops:
        calling, looping = loops.read(), loops.read()
        loops.finish()
    calling, looping = counts_of(daemon, calling), counts_of(daemon, looping)
    assert calling["scaled"] == ["system-time"]
    assert 0.15 < calling["counts"]["system-time"] / calling["counts"]["cpu-time"] <= 1
    assert looping["counts"]["system-time"] < 0.1 * looping["counts"]["cpu-time"]
    daemon.wait_for_rollup()
    assert_balanced(daemon.cpc("status")["books"])
