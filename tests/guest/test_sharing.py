"""The daemon as a neighbour of other perf users."""
import pytest

from harness.checks import assert_balanced, only
from harness.guest import COUNTERS, perf_stat
from harness.guest_daemon import GuestDaemon

# Long enough that a thread's birth, exit and switches, which its counts include, stay well within 1%.
LENGTH = 100_000_000
EVERY_COUNTER = ["cycles:u", *["instructions:u"] * (COUNTERS - 1)]


@pytest.fixture(scope="module")
def daemon(guest):
    with GuestDaemon(guest) as running:
        yield running


@pytest.fixture(autouse=True)
def resumed_afterwards(daemon):
    yield
    daemon.output("resume")


def assert_perf_gets(guest, events):
    for count, share in perf_stat(guest, events, "loops", LENGTH):
        assert share == 1
        assert count == pytest.approx(LENGTH, 0.01)


def state_of_cycles(status):
    return only(status["events"], name="cycles")["state"]


def loop_row(daemon):
    answer, (ids,) = daemon.cpc_run("loops", LENGTH)
    return only(answer["rows"], **ids)


def test_perf_gets_two_counters_and_takes_none_away(guest, daemon):
    assert_perf_gets(guest, ["cycles:u", "instructions:u"])
    assert min(share for _, share in perf_stat(guest, EVERY_COUNTER, "loops", LENGTH)) < 1

    answer, (ids,) = daemon.cpc_run("perf", "stat", "-e", ",".join(EVERY_COUNTER), "loops", LENGTH)
    row = only(answer["rows"], **ids)
    assert row["scaled"] == ["system-time"] and row["partial"] == []
    assert row["counts"]["instructions"] == pytest.approx(LENGTH, 0.03)


def test_perf_gets_every_counter_as_soon_as_pause_returns(guest, daemon):
    daemon.output("pause")
    assert_perf_gets(guest, EVERY_COUNTER)
    assert state_of_cycles(daemon.cpc("status")) == "paused"


def test_a_pause_leaves_cycles_unknown_and_resume_brings_them_back(daemon):
    daemon.output("pause")
    counts = loop_row(daemon)["counts"]
    assert counts["cycles"] is counts["instructions"] is None
    assert counts["cpu-time"] == pytest.approx(LENGTH, 0.01)

    daemon.output("resume")
    row = loop_row(daemon)
    assert row["counts"]["cycles"] == pytest.approx(LENGTH, 0.01)
    assert row["partial"] == []
    assert_balanced(daemon.wait_for_rollup()["books"])


def test_history_shows_a_pause_as_a_gap(daemon):
    def history(since, until):
        return daemon.cpc("history", "--by", "core", "--since", f"@{since / 1e9:.6f}",
                          "--until", f"@{until / 1e9:.6f}")

    def boundary():
        # Just after the end of a rollup, so that rounding cannot put it on the other side.
        return daemon.wait_for_rollup()["last_rollup_ns"] + 10_000

    before = boundary()
    loop_row(daemon)
    daemon.output("pause")
    paused = boundary()
    loop_row(daemon)
    still_paused = boundary()
    daemon.output("resume")
    loop_row(daemon)
    after = boundary()

    gap = history(paused, still_paused)
    only(gap["events"], name="cycles", state="paused", coverage=0)
    assert gap["rows"][0]["counts"]["cycles"] is None
    assert gap["rows"][0]["counts"]["cpu-time"] > LENGTH

    whole = history(before, after)
    (row,) = whole["rows"]
    assert 0 < only(whole["events"], name="cycles")["coverage"] < 1
    assert "cycles" in row["partial"]
    # A cycle takes a nanosecond, so what is missing is the busy time of the pause.
    assert 2 * LENGTH < row["counts"]["cycles"] < row["counts"]["cpu-time"] - LENGTH


def test_a_timed_pause_ends_by_itself(guest, daemon):
    # In one script, since the guest's clock races between two.
    cpc = f"cpc --socket {daemon.socket}"
    status = f"{cpc} status --format csv | grep ^cycles, | cut -d, -f2"
    assert guest.sh(f"{cpc} pause --for 3s; sleep 2; {status}; sleep 2; {status}") == "paused\ncounting\n"
    assert loop_row(daemon)["counts"]["cycles"] == pytest.approx(LENGTH, 0.01)
