"""Loops of known length are charged what they ran."""
import pytest

from harness.checks import assert_balanced, only, total
from harness.guest_daemon import GuestDaemon

LOOPS = [20_000_000, 100_000_000, 400_000_000]
# A process's first thread also pays for faulting in the C library, so one goes ahead of those measured.
WARM_UP = 10
# The kernel's work to start and end a thread, and the thread's own to report its ids.
THREAD_COST = 100_000
# The part of that in user mode.
USER_COST = 20_000
# Timer interrupts fall on the running thread. They add 0.08% to a real-time one, and more to others.
REAL_TIME = ["chrt", "--rr", "1"]


@pytest.fixture(scope="module")
def daemon(guest):
    events = "--events=cycles,instructions,instructions:u,instructions:k"
    with GuestDaemon(guest, events, interval="1s") as running:
        yield running


def assert_charged(row, length):
    for event in ("instructions", "cycles"):
        assert length <= row["counts"][event] <= length * 1.001 + THREAD_COST, f"{event} of {length}: {row}"
    assert row["scaled"] == ["system-time"] and row["partial"] == []


@pytest.fixture(scope="module")
def loops(guest, daemon):
    """The ids and length of each thread of a process that has run its loops and is still there."""
    with guest.start(*REAL_TIME, "loops", WARM_UP, *LOOPS, "pause") as process:
        process.read()
        threads = [(process.read(), length) for length in LOOPS]
        process.read()
        yield threads


def test_threads_shows_each_loop(daemon, loops):
    for ids, length in loops:
        assert_charged(only(daemon.rows("threads", "--exited", "--pid", ids["pid"]), **ids), length)


def test_history_shows_each_loop(daemon, loops):
    daemon.wait_for_rollup()
    for ids, length in loops:
        assert_charged(only(daemon.rows("history", "--by", "thread", "--pid", ids["pid"]), **ids), length)


def test_run_shows_each_loop_and_their_sum(daemon):
    answer, reports = daemon.cpc_run(*REAL_TIME, "loops", WARM_UP, *LOOPS)
    for ids, length in zip(reports[1:], LOOPS, strict=True):
        assert_charged(only(answer["rows"], **ids), length)
    assert answer["counts"]["instructions"] == total(answer["rows"], "instructions")


def test_loops_that_share_a_cpu_are_told_apart(daemon):
    loop = f"loops {WARM_UP} 400000000"
    answer, reports = daemon.cpc_run(*REAL_TIME, "sh", "-c", f"{loop} & {loop} & wait")
    last_of_each = {ids["pid"]: ids for ids in reports}
    assert len(last_of_each) == 2
    for ids in last_of_each.values():
        row = only(answer["rows"], **ids)
        assert row["counts"]["context-switches"] > 3
        assert_charged(row, 400_000_000)


def test_charged_cycles_leave_out_the_ordinary_schedulers_ticks(daemon):
    length = 1_000_000_000
    _, ids, answer = daemon.cpc_lines("run", "--charged", "--", "loops", WARM_UP, length)
    row = only(answer["rows"], **ids)
    print(row)
    assert length <= row["charged"]["cycles"] <= length * 1.001 < row["counts"]["cycles"]


def test_the_selftest_passes(daemon):
    answer = daemon.cpc("selftest")
    for check in "instructions", "cycles":
        rows = [row for row in answer["rows"] if row["check"] == check]
        assert [row["result"] for row in rows] == ["ok"] * 4, rows
    only(answer["rows"], check="cache-misses", result="skipped")


def test_user_instructions_are_exact_under_the_ordinary_scheduler(daemon):
    answer, reports = daemon.cpc_run("sh", "-c", "loops 200000000 & loops 200000000 & wait")
    assert len(reports) == 2
    for ids in reports:
        counts = only(answer["rows"], **ids)["counts"]
        assert counts["context-switches"] > 10
        assert 0 <= counts["instructions:u"] - 200_000_000 <= USER_COST, counts


def test_user_instructions_leave_out_the_kernels_work(daemon):
    calls = 100_000
    answer, (ids,) = daemon.cpc_run("loops", f"syscalls={calls}")
    counts = only(answer["rows"], **ids)["counts"]
    assert 0 <= counts["instructions:u"] - 5 * calls <= USER_COST, counts
    assert counts["instructions:k"] > 100 * calls
    # The counters are read one after the other, with the hook's own instructions in between.
    assert counts["instructions:u"] + counts["instructions:k"] == pytest.approx(counts["instructions"], 0.001)


def test_the_books_balance_for_hardware_events(daemon, loops):
    books = daemon.wait_for_rollup()["books"]
    assert_balanced(books)
    assert books["instructions"]["threads"] > sum(LOOPS)
