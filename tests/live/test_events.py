"""An event that cannot be counted is null with a reason, and the rest still count."""
import os

import pytest

from harness import run_program
from harness.checks import assert_balanced, assert_faults, only
from harness.machine import HAS_TSC, has_pmu

ALWAYS = {"cpu-time", "context-switches", "migrations", "wait-time", "interrupt-time", "steal-time",
          "system-time"}
DEFAULT = {"cycles", "instructions", "cache-misses", "cache-references"}


@pytest.fixture
def no_pmu():
    if has_pmu():
        pytest.skip("this machine has a PMU")


def test_the_default_events_are_the_four_of_the_hardware(start_daemon):
    counts = only(start_daemon().rows("threads"), tid=os.getpid())["counts"]
    assert set(counts) == ALWAYS | DEFAULT | ({"tsc"} if HAS_TSC and not has_pmu() else set())


def test_without_a_pmu_hardware_events_are_null_and_tsc_stands_in(no_pmu, start_daemon):
    daemon = start_daemon()
    daemon.wait_for_rollup()
    status = daemon.cpc("status")
    assert_balanced(status["books"])
    for name in DEFAULT:
        assert "PMU" in only(status["events"], name=name, state="unavailable")["reason"]
        assert status["books"][name]["cores"] is None
    for query in (["threads"], ["processes"], ["cores"], ["history", "--by", "user"]):
        rows = daemon.rows(*query)
        assert {row["counts"][name] for row in rows for name in DEFAULT} == {None}
        assert rows[0]["counts"]["cpu-time"] > 0
        assert not HAS_TSC or rows[0]["counts"]["tsc"] > 0


def test_one_missing_event_does_not_shift_the_others(no_pmu, start_daemon):
    daemon = start_daemon("--events=cycles,page-faults,instructions")
    report = run_program("steps", "thread=5000")
    row = only(daemon.rows("threads", "--exited", "--pid", report["pid"]), tid=report["tid"])
    assert row["counts"]["cycles"] is row["counts"]["instructions"] is None
    assert_faults(row, report["faults"])
    only(daemon.cpc("status")["events"], name="page-faults", state="counting")
