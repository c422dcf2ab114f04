"""Eight events on seven counters. They are other spellings of the two that QEMU has, so each is known."""
import pytest

from harness.checks import assert_balanced, only
from harness.guest_daemon import GuestDaemon

PINNED = ["cycles", "instructions"]
WHOLE_LOOP = ["cycles:u", "instructions:u", "r11", "r8"]
SHARED = [*WHOLE_LOOP, "cycles:k", "instructions:k"]
LENGTH = 500_000_000


@pytest.fixture(scope="module")
def daemon(guest):
    with GuestDaemon(guest, "--events", ",".join(PINNED + SHARED), interval="1s") as running:
        yield running


@pytest.fixture(scope="module")
def loop(daemon):
    answer, (ids,) = daemon.cpc_run("loops", LENGTH)
    return answer, ids


def assert_scaled_and_marked(answer, ids):
    row = only(answer["rows"], **ids)
    assert sorted(row["scaled"]) == sorted([*SHARED, "system-time"])
    for name in PINNED:
        only(answer["events"], name=name, state="counting", coverage=1)
        assert row["counts"][name] == pytest.approx(LENGTH, 0.01)
    for name in SHARED:
        assert 0.5 < only(answer["events"], name=name, state="scaled")["coverage"] < 1
    # Unscaled, each would be short by a sixth.
    for name in WHOLE_LOOP:
        assert row["counts"][name] == pytest.approx(LENGTH, 0.02), name


def test_run_scales_and_marks_all_but_cycles_and_instructions(loop):
    assert_scaled_and_marked(*loop)


def test_the_marks_follow_the_numbers_into_history(daemon, loop):
    _, ids = loop
    daemon.wait_for_rollup()
    assert_scaled_and_marked(daemon.cpc("history", "--by", "thread", "--pid", ids["pid"]), ids)


def test_a_table_marks_the_estimates(daemon, loop):
    _, ids = loop
    table = daemon.output("threads", "--exited", "--tid", ids["tid"])
    headings, cells = (line.lower().split() for line in table.splitlines()[1:3])
    marked = {heading for heading, cell in zip(headings, cells, strict=True) if cell.startswith("~")}
    assert marked == {*SHARED, "ipc:u", "ipc:k"}, table


def test_status_says_so_and_the_books_balance(daemon, loop):
    status = daemon.wait_for_rollup()
    assert_balanced(status["books"])
    for name in SHARED:
        assert only(status["events"], name=name, state="scaled")["reason"]
    assert status["books"]["r8"]["threads"] > 0.98 * LENGTH
