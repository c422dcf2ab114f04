"""Two SMT siblings that run in parallel. A cycle is a nanosecond."""
import json

import pytest

from harness.checks import only, received
from harness.counter_jumps import expect_no_jump, repeated_after_a_jump
from harness.guest_daemon import GuestDaemon

MACHINE = {"cores": 1, "threads": 2, "icount": False}
ONLINE = "/sys/devices/system/cpu/cpu1/online"
EVENTS = "--events=cycles,page-faults"
# Rollups are slow under emulation, and would keep the sibling busy.
QUIET = {"interval": "1h"}
LEAD_MS = 300


@pytest.fixture
def daemon(start_daemon):
    return start_daemon(EVENTS, **QUIET)


def spin(daemon, *times_ms):
    """Each thread's row, and when it spun by its own clock."""
    *turns, answer = daemon.cpc_lines("run", "--charged", "--", "overlap", *(LEAD_MS + ms for ms in times_ms))
    rows = [only(answer["rows"], tid=turn["tid"]) for turn in turns]
    for row in rows:
        expect_no_jump(row["counts"]["cycles"], row["counts"]["cpu-time"], 0.02)
    return [(row, turn["from_ns"], turn["until_ns"]) for row, turn in zip(rows, turns)]


def assert_charged(row, expected_ns):
    assert row["charged"]["cpu-time"] == pytest.approx(expected_ns * received(row), 0.03)
    assert row["charged"]["cycles"] == pytest.approx(expected_ns * received(row), 0.03)
    assert row["charged"]["page-faults"] == row["counts"]["page-faults"]


@repeated_after_a_jump
def test_a_thread_alone_on_its_core_is_charged_in_full(daemon):
    ((row, start, end),) = spin(daemon, 0, 2000)
    assert_charged(row, end - start)


@pytest.mark.parametrize("times_ms", [(0, 2000, 0, 2000), (0, 2000, 1200, 2700)])
@repeated_after_a_jump
def test_time_together_is_charged_half_to_each(daemon, times_ms):
    rows, starts, ends = zip(*spin(daemon, *times_ms))
    together = min(ends) - max(starts)
    assert together > 0.5e9
    for row, start, end in zip(rows, starts, ends):
        assert row["counts"]["cycles"] == pytest.approx(end - start, 0.03)
        assert_charged(row, end - start - together / 2)
    whole = sum(row["charged"]["cycles"] / received(row) for row in rows)
    assert whole == pytest.approx(max(ends) - min(starts), 0.03)


def test_a_busy_sibling_is_a_cause(daemon):
    *turns, answer = daemon.cpc_lines("why", "--", "overlap", *(LEAD_MS + ms for ms in (0, 2000, 0, 2000)))
    together = min(turn["until_ns"] for turn in turns) - max(turn["from_ns"] for turn in turns)
    # Each of the two threads loses half.
    assert only(answer["rows"], cause="sibling")["time_ns"] == pytest.approx(together, 0.1)


def test_the_selftest_checks_the_siblings_charge(daemon):
    rows = json.loads(daemon.run_cpc("selftest", format="json").stdout)["rows"]
    only(rows, check="smt charge", result="ok")


@repeated_after_a_jump
def test_a_sibling_that_comes_online_shares_and_one_that_goes_does_not(guest):
    guest.write(ONLINE, 0)
    try:
        with GuestDaemon(guest, EVENTS, "--core-weights=standard=0.6", **QUIET) as daemon:
            guest.write(ONLINE, 1)
            daemon.wait_for_status(lambda status: status["cpus"] == 2, "the second CPU")
            for row, start, end in spin(daemon, 0, 2000, 0, 2000):
                assert_charged(row, 0.6 * (end - start) / 2)
            with guest.start("taskset", "-c", 1, "loops", "forever") as spinner:
                spinner.read()
                guest.write(ONLINE, 0)
            ((row, _, _),) = spin(daemon, 0, 500)
            expected = 0.6 * row["counts"]["cycles"] * received(row)
            assert row["charged"]["cycles"] == pytest.approx(expected, 1e-3)
    finally:
        guest.write(ONLINE, 1)
