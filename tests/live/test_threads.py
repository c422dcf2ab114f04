"""Which threads are known, and whose counts are whose as they fork, exec and exit."""
import os
from pathlib import Path

import pytest

from harness import Program, wait_until
from harness.checks import assert_faults, only


def rows_once_exited(daemon, command, pid, count):
    """A task's last switch can come after its parent's wait() has returned."""
    def rows():
        found = daemon.rows(command, "--exited", "--pid", pid)
        return found if sum(row["exited"] for row in found) >= count else None
    return wait_until(rows, f"{count} exited {command}")


def test_threads_asleep_since_before_the_start_are_listed_with_zero(start_daemon):
    with Program("steps", "name=early", "sleeper", "pause") as steps:
        sleeper = steps.read()
        steps.read()
        rows = start_daemon().rows("threads", "--pid", steps.pid)
    assert {row["tid"] for row in rows} == {steps.pid, sleeper["tid"]}
    row = only(rows, tid=sleeper["tid"], name="early", uid=0, exited=False)
    assert row["counts"]["cpu-time"] == row["counts"]["context-switches"] == 0


def test_every_thread_in_proc_is_listed(start_daemon):
    def tids():
        found = set()
        for process in filter(str.isdigit, os.listdir("/proc")):
            try:
                # Some sandboxes hide their own processes from root and from BPF. This fails for those.
                os.readlink(f"/proc/{process}/ns/pid")
                found |= {int(stat.parent.name) for stat in Path("/proc", process).glob("task/*/stat")
                          if stat.read_bytes().rpartition(b") ")[2][:1] not in b"ZX"}
            except OSError:
                continue
        return found

    before = tids()
    listed = {row["tid"] for row in start_daemon().rows("threads")}
    throughout = before & tids()
    assert os.getpid() in throughout
    assert throughout - listed == set()


def test_kernel_threads_are_counted(daemon):
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        pytest.skip("the kernel's migration thread works only with two CPUs")

    def migration_thread():
        return only(daemon.rows("threads", "--name", f"migration/{cpus[0]}"), uid=0)["counts"]

    before = migration_thread()
    # Each time that a running thread moves itself off a CPU, that CPU's migration thread does the work.
    try:
        for cpu in cpus[:2] * 50:
            os.sched_setaffinity(0, {cpu})
    finally:
        os.sched_setaffinity(0, cpus)
    after = migration_thread()
    assert after["context-switches"] - before["context-switches"] >= 25
    assert after["cpu-time"] > before["cpu-time"]


def test_a_thread_renamed_by_another_while_asleep_has_its_new_name(daemon):
    with Program("steps", "name=old", "sleeper", "pause", "rename-sleeper=new", "pause") as steps:
        tid = steps.read()["tid"]
        steps.read()
        before = only(daemon.rows("threads", "--pid", steps.pid), tid=tid, name="old")
        steps.resume()
        steps.read()
        rows = daemon.rows("threads", "--pid", steps.pid)
    assert only(rows, tid=tid, name="new")["counts"] == before["counts"]
    assert only(rows, tid=steps.pid)["name"] == "old"


def test_a_process_keeps_the_counts_of_its_exited_threads(daemon):
    with Program("steps", "thread=1000", "thread=2000", "pause") as steps:
        faults = sum(steps.read()["faults"] for _ in range(3))
        rows_once_exited(daemon, "threads", steps.pid, 2)
        # Once before the exits have been stored, and once after.
        for _ in range(2):
            assert [row["tid"] for row in daemon.rows("threads", "--pid", steps.pid)] == [steps.pid]
            process = only(daemon.rows("processes", "--pid", steps.pid), threads=1, exited=False)
            assert_faults(process, faults)
            daemon.wait_for_rollup()


def test_a_pid_used_twice_in_one_interval_is_two_processes(start_daemon):
    daemon = start_daemon("--events=page-faults", interval="1h")
    with Program("steps", "child=1000", "child=3000") as steps:
        first, second = steps.read(), steps.read()
        steps.finish()
    assert first["pid"] == second["pid"]
    for command in ("threads", "processes"):
        rows = rows_once_exited(daemon, command, first["pid"], 2)
        smaller, larger = sorted(rows, key=lambda row: row["counts"]["page-faults"])
        assert_faults(smaller, first["faults"])
        assert_faults(larger, second["faults"])


def test_counts_follow_a_thread_that_execs_and_becomes_the_leader(daemon):
    with Program("steps", "touch=1000", "report", "in-thread", "touch=3000", "pause", "exec", "touch=500",
                 "pause") as steps:
        leader, before = steps.read(), steps.read()
        daemon.wait_for_rollup()
        steps.resume()
        after = steps.read()
        assert before["tid"] != after["tid"] == steps.pid
        rows = rows_once_exited(daemon, "threads", steps.pid, 1)
        process = only(daemon.rows("processes", "--exited", "--pid", steps.pid))
    assert len(rows) == 2
    assert after["faults"] > 3500
    assert_faults(only(rows, tid=steps.pid, exited=False), after["faults"])
    assert_faults(only(rows, exited=True), leader["faults"])
    assert (process["threads"], process["exited"]) == (1, False)
    assert_faults(process, leader["faults"] + after["faults"])


def test_a_process_whose_leader_exits_first_ends_with_its_last_thread(daemon):
    with Program("steps", "touch=1000", "hand-over", "pause", "touch=3000", "report") as steps:
        survivor = steps.read()
        leader = only(rows_once_exited(daemon, "threads", steps.pid, 1), tid=steps.pid, exited=True)
        daemon.wait_for_rollup()
        only(daemon.rows("processes", "--pid", steps.pid), threads=1, exited=False)
        only(daemon.rows("threads", "--pid", steps.pid), tid=survivor["tid"])
        steps.resume()
        survivor = steps.read()
        steps.finish()
    process = only(rows_once_exited(daemon, "processes", steps.pid, 1), threads=2, name="steps")
    assert leader["counts"]["page-faults"] > 1000
    assert_faults(process, leader["counts"]["page-faults"] + survivor["faults"])
    assert daemon.rows("processes", "--pid", steps.pid) == []
