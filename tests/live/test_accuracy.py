"""A thread's counts against private perf events on it, and against known amounts of work."""
import os

import pytest

from harness import Program, run_program
from harness.checks import assert_faults, only
from harness.machine import HAS_TSC

CLOCKS = ["cpu-time", "tsc"] if HAS_TSC else ["cpu-time"]
EVENTS = [*CLOCKS, "context-switches", "migrations"]

# A private event stops during each switch, and cpc's do not. A switch has been seen to take 12 us in a VM.
SWITCH_NS = 20_000


def thread_row(daemon, ids):
    return only(daemon.rows("threads", "--pid", ids["pid"]), tid=ids["tid"])


def stolen_on_cores(daemon):
    return sum(core[part]["steal-time"] or 0 for core in daemon.rows("cores") for part in ["counts", "idle"])


def assert_clocks_between(gain, least, most, stolen_from_others=0):
    """`least` and `most` are the private events' values just before and after cpc was asked.

    A private event starts and stops just after the switch that cpc sees. If a hypervisor takes the CPU in
    between, cpc books that to the next slice as stolen, and the private event to the one before.
    """
    unshared_ns = (most["context-switches"] + 1) * SWITCH_NS + gain["steal-time"]
    for event in CLOCKS:
        rate = gain[event] / gain["cpu-time"]
        assert gain[event] >= least[event] * 0.995 - stolen_from_others * rate, (event, gain, least)
        assert gain[event] <= most[event] * 1.005 + unshared_ns * rate, (event, gain, most)


def gain_since(before, after):
    return {event: (after["counts"][event] or 0) - (before["counts"][event] or 0)
            for event in [*EVENTS, "steal-time"]}


@pytest.mark.parametrize("mode, switches, migrations", [("still", 1, 0), ("napping", 400, 0),
                                                        ("moving", 301, 301)])
def test_a_thread_agrees_with_its_private_events(daemon, mode, switches, migrations):
    if migrations and len(os.sched_getaffinity(0)) < 2:
        pytest.skip("moving a thread takes two CPUs")
    with Program("measured", mode, *EVENTS) as measured:
        ids = measured.read()
        before, stolen = thread_row(daemon, ids), stolen_on_cores(daemon)
        measured.resume()
        report = measured.read()
        after, stolen = thread_row(daemon, ids), stolen_on_cores(daemon) - stolen

    private, gain = report["counts"], gain_since(before, after)
    assert private["cpu-time"] > 90e6
    assert_clocks_between(gain, private, private, stolen_from_others=stolen - gain["steal-time"])
    assert gain["context-switches"] == private["context-switches"] >= switches
    assert gain["migrations"] == private["migrations"] == migrations
    assert after["cpu"] == report["cpu"]


def test_a_thread_that_never_leaves_its_cpu_is_right_at_any_moment(daemon):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("the thread would have to leave the only CPU for the daemon")
    with Program("measured", "endless", *EVENTS) as measured:
        ids = measured.read()
        before, stolen = thread_row(daemon, ids), stolen_on_cores(daemon)

        def private():
            measured.resume()
            return measured.read()["counts"]

        looks = 0
        while looks < 10:
            least = private()
            gain = gain_since(before, thread_row(daemon, ids))
            most = private()
            if least["cpu-time"] >= 100e6:
                assert_clocks_between(gain, least, most,
                                      stolen_on_cores(daemon) - stolen - gain["steal-time"])
                looks += 1


def test_5000_touched_pages_are_5000_faults(daemon):
    with Program("steps", "pause", "touch=5000", "pause") as steps:
        ids = steps.read()
        before = thread_row(daemon, ids)["counts"]["page-faults"]
        steps.resume()
        steps.read()
        assert 5000 <= thread_row(daemon, ids)["counts"]["page-faults"] - before <= 5010


def test_a_thread_that_has_exited_keeps_its_faults(daemon):
    report = run_program("steps", "thread=5000")
    assert 5000 <= report["faults"] <= 5020
    row = only(daemon.rows("threads", "--exited", "--pid", report["pid"]), tid=report["tid"])
    assert_faults(row, report["faults"])
