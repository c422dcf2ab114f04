"""Pausing, excluded CPUs and the daemon's own cost."""
import os
from pathlib import Path

import pytest

from harness import as_user, wait_until
from harness.checks import assert_balanced, only


def perf_descriptors(daemon):
    descriptors = Path(f"/proc/{daemon.process.pid}/fd").iterdir()
    return sum("perf_event" in os.path.realpath(fd) for fd in descriptors)


def state(daemon):
    return only(daemon.cpc("status")["events"], name="page-faults")["state"]


def test_a_pause_gives_up_the_counters_and_is_a_gap_in_history(start_daemon):
    daemon = start_daemon("--events=page-faults")
    assert perf_descriptors(daemon) == os.cpu_count()
    assert daemon.run_cpc("pause").returncode == 0
    assert (perf_descriptors(daemon), state(daemon)) == (0, "paused")
    paused, _ = daemon.cpc_run("true")
    assert paused["counts"]["page-faults"] is None and paused["counts"]["cpu-time"] > 0
    daemon.wait_for_rollup()
    assert daemon.run_cpc("resume").returncode == 0
    assert state(daemon) == "counting"
    assert daemon.cpc_run("true")[0]["counts"]["page-faults"] > 10

    daemon.wait_for_rollup()
    (row,) = daemon.rows("history", "--by", "process", "--pid", paused["rows"][0]["pid"])
    assert row["counts"]["page-faults"] is None
    event = only(daemon.cpc("history")["events"], name="page-faults", reason="counting is paused")
    assert 0 < event["coverage"] < 1
    assert_balanced(daemon.cpc("status")["books"])


def test_a_pause_for_a_time_ends_by_itself(daemon):
    assert daemon.run_cpc("pause", "--for", "1s").returncode == 0
    with daemon.connect() as connection:
        wait_until(lambda: connection.call("GetStatus")["status"]["paused_until_ns"] is None,
                   "the pause to end")
    assert state(daemon) == "counting"


@pytest.mark.parametrize("command", ["pause", "resume"])
def test_only_root_may_pause_or_resume(daemon, command):
    done = daemon.run_cpc(command, wrapper=as_user(4201))
    assert done.returncode == 1 and "Only root" in done.stderr
    assert state(daemon) == "counting"


@pytest.mark.skipif(os.cpu_count() < 2, reason="there is no CPU to spare")
def test_an_excluded_cpu_is_not_counted_but_its_exits_are_seen(start_daemon):
    daemon = start_daemon("--events=page-faults", "--exclude-cpus=1")
    assert perf_descriptors(daemon) == os.cpu_count() - 1
    answer, _ = daemon.cpc_run("taskset", "-c", "1", "sh", "-c", "/bin/true; :")
    assert only(answer["rows"], name="true", exited=True)["counts"]["cpu-time"] == 0
    assert any("excluded CPUs (1)" in note for note in answer["notes"])
    assert 1 not in [row["cpu"] for row in daemon.rows("cores")]
    assert 1 not in os.sched_getaffinity(daemon.process.pid)


def test_a_low_soft_limit_on_descriptors_is_raised(start_daemon):
    assert state(start_daemon("--events=page-faults", wrapper=["prlimit", "--nofile=8:4096"])) == "counting"


def test_the_daemon_knows_its_own_cost(daemon):
    daemon.cpc_run("sh", "-c", "for i in $(seq 300); do /bin/true; done")
    status = daemon.cpc("status")
    assert status["overhead"]["switch_ns"] > 0
    ticks = sum(map(int, Path(f"/proc/{daemon.process.pid}/stat").read_text().split()[13:15]))
    assert status["overhead"]["daemon_cpu_ns"] == pytest.approx(ticks * 10**7, abs=4 * 10**7)
