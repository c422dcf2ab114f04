"""Throttling by the limits of cgroup v1, against each cgroup's cpu.stat. The guest tier has v2."""
import contextlib
import multiprocessing
import os
import time
import uuid
from pathlib import Path

import pytest

from harness.causes import parts_of_wait
from live.test_why import CPUS, Contenders, on_cpu

ROOT = Path("/sys/fs/cgroup/cpu")
# The hook remembers the throttles of this many queues, on up to eight CPUs.
REMEMBERED = 1024

pytestmark = pytest.mark.skipif(not (ROOT / "cpu.cfs_quota_us").exists(),
                                reason="the cpu controller is not on cgroup v1")


@contextlib.contextmanager
def new_cpu_cgroup():
    cgroup = ROOT / f"cpc-test-{uuid.uuid4().hex}"
    cgroup.mkdir()
    try:
        yield cgroup
    finally:
        cgroup.rmdir()


@contextlib.contextmanager
def limited(quota_ms, period_ms):
    with new_cpu_cgroup() as cgroup:
        (cgroup / "cpu.cfs_period_us").write_text(str(1000 * period_ms))
        (cgroup / "cpu.cfs_quota_us").write_text(str(1000 * quota_ms))
        yield cgroup


def throttled_ns(cgroup):
    stat = dict(line.split() for line in (cgroup / "cpu.stat").read_text().splitlines())
    return int(stat["throttled_time"])


def run_limited(name, length_ms, **limit):
    """Returns the time for which the job's cgroup was throttled."""
    with limited(**limit) as cgroup, Contenders() as job:
        job.add(name, "spin", on_cpu(0), length_ms)
        (cgroup / "cgroup.procs").write_text(str(job.pids[name]))
        job.start()
        job.finish()
        return throttled_ns(cgroup)


def be_throttled_in_a_new_cgroup(home, cpus, period_ms):
    os.sched_setaffinity(0, cpus)
    with limited(quota_ms=1, period_ms=period_ms) as cgroup:
        (cgroup / "tasks").write_text("0")
        try:
            while not throttled_ns(cgroup):
                time.thread_time()  # makes the kernel charge the quota now, and not at its next tick
        finally:
            (home / "tasks").write_text("0")


def test_a_limit_of_cgroup_v1_is_throttling(daemon):
    throttled = run_limited("victim", 3000, quota_ms=20, period_ms=100)
    parts = parts_of_wait(daemon.cpc("why", "--name", "victim"))
    assert parts["throttled"] == pytest.approx(throttled, 0.05)
    assert parts["throttled"] > 0


def test_the_throttles_of_dead_cgroups_put_no_blame_on_a_new_ones_neighbour(start_daemon):
    daemon = start_daemon(interval="1h")
    with new_cpu_cgroup() as home, multiprocessing.Pool(16) as pool:
        pool.starmap_async(be_throttled_in_a_new_cgroup, [(home, CPUS, 5)] * (10 * REMEMBERED)).get(300)
        # The last are on the jobs' CPU, and their throttles are long enough to show in a job's answer.
        pool.starmap_async(be_throttled_in_a_new_cgroup, [(home, CPUS[:1], 80)] * REMEMBERED).get(300)

    throttled = {}
    with Contenders() as beside:
        beside.add("hog", "spin", on_cpu(0, nice=0), 60_000)
        beside.start()
        # A new cgroup often gets a dead one's memory. Each is throttled for longer than those before it.
        for period_ms in range(100, 340, 10):
            name = f"job{period_ms}"
            throttled[name] = run_limited(name, period_ms * 3 // 4, quota_ms=10, period_ms=period_ms)
            time.sleep(0.1)  # the kernel frees it a little later

    found_ns = 0
    for name, kernels_ns in throttled.items():
        answer = daemon.cpc("why", "--name", name)
        parts = parts_of_wait(answer)
        assert parts["hog"] < answer["wait_ns"] - kernels_ns + 15e6, (name, kernels_ns, parts)
        found_ns += parts["throttled"]
    # One unseen switch leaves a job's whole wait unknown.
    assert 0.8 < found_ns / sum(throttled.values()) < 1.05
