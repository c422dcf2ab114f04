"""Hardware events on this machine's own PMU. The guest tier has the same on an emulated one."""
import pytest

from harness import Daemon, Program, program_path
from harness.checks import assert_balanced, only
from harness.machine import has_pmu

LENGTH = 2_000_000_000


@pytest.fixture(scope="module")
def daemon(needs_root):
    if not has_pmu():
        pytest.skip("this machine has no PMU")
    with Daemon("--events=cycles,instructions,instructions:u") as running:
        for event in running.cpc("status")["events"]:
            assert event["state"] == "counting", event
        yield running


def test_a_loop_of_known_length_is_charged_its_instructions(daemon):
    answer, (ids,) = daemon.cpc_run(program_path("loops"), LENGTH)
    counts = only(answer["rows"], **ids)["counts"]
    assert counts["instructions:u"] == pytest.approx(LENGTH, 0.001)
    assert counts["instructions"] > counts["instructions:u"]
    # No CPU retires more than 16 instructions in a cycle, or runs at more than 8 GHz.
    assert LENGTH / 16 < counts["cycles"] < 8 * counts["cpu-time"]


def test_user_instructions_leave_out_the_kernels_work(daemon):
    calls = 2_000_000
    answer, (ids,) = daemon.cpc_run(program_path("loops"), f"syscalls={calls}")
    counts = only(answer["rows"], **ids)["counts"]
    # CPUs differ on which side of the boundary the call and the return are counted.
    assert 4 * calls <= counts["instructions:u"] <= 6.1 * calls
    assert counts["instructions"] > 30 * calls


def test_a_thread_agrees_with_its_private_events(daemon):
    with Program("measured", "still", "cycles", "instructions") as measured:
        ids = measured.read()
        measured.resume()
        private = measured.read()["counts"]
        counts = only(daemon.rows("threads", "--pid", ids["pid"]), **ids)["counts"]
    for event in private:
        # cpc also has the thread's start, and the switches during which a private event stops.
        assert private[event] * 0.995 <= counts[event] <= private[event] * 1.03, event
    daemon.wait_for_rollup()
    assert_balanced(daemon.cpc("status")["books"])
