"""CPUs that go, return or are left out. They run in parallel here, and a cycle is a nanosecond."""
import pytest

from harness.checks import assert_balanced, only
from harness.counter_jumps import expect_no_jump, repeated_after_a_jump
from harness.guest import COUNTERS, perf_stat
from harness.guest_daemon import GuestDaemon

MACHINE = {"cores": 1, "threads": 2, "icount": False}
ONLINE = "/sys/devices/system/cpu/cpu1/online"
ON_SECOND = ["taskset", "-c", "1"]


@pytest.fixture(autouse=True)
def online_afterwards(guest):
    yield
    guest.write(ONLINE, 1)


def second_counts_cycles(status):
    """A CPU that has never been online is listed only once the daemon has noticed it."""
    return any(only(core["events"], name="cycles")["state"] == "counting"
               for core in status["cores"] if core["cpu"] == 1 and core["online"])


@repeated_after_a_jump
def assert_second_cpu_counts(daemon):
    daemon.wait_for_rollup()
    daemon.wait_for_status(second_counts_cycles, "the second CPU's counters")
    answer, (ids,) = daemon.cpc_run(*ON_SECOND, "loops", 300_000_000)
    row = only(answer["rows"], **ids, cpu=1, partial=[])
    expect_no_jump(row["counts"]["cycles"], row["counts"]["cpu-time"], 0.1)
    assert row["counts"]["cycles"] == pytest.approx(row["counts"]["cpu-time"], 0.1)


def checked_books(daemon):
    books = daemon.wait_for_rollup()["books"]
    assert_balanced(books)
    assert books["cycles"]["unattributed"] == 0
    assert books["cycles"]["cores"] > 0
    # A difference taken across two counters would wrap, or count the same cycles again, on every try.
    expect_no_jump(books["cycles"]["cores"], books["cpu-time"]["cores"], 0.02)
    return books


@repeated_after_a_jump
def test_the_books_balance_while_a_cpu_goes_and_returns_under_load(guest):
    guest.write(ONLINE, 1)
    with GuestDaemon(guest, "--events=cycles,page-faults") as daemon:
        with guest.start(*ON_SECOND, "loops", "forever") as spinner, \
                guest.start("sh", "-c", "while loops 10000000; do :; done"):
            ids = spinner.read()
            seen = [checked_books(daemon)]
            guest.write(ONLINE, 0)
            daemon.wait_for_status(lambda status: not only(status["cores"], cpu=1)["online"], "it to go")
            seen.append(checked_books(daemon))
            only(daemon.rows("threads", "--pid", ids["pid"]), **ids, cpu=0)
            guest.write(ONLINE, 1)
            daemon.wait_for_status(second_counts_cycles, "the second CPU's counters")
            seen.append(checked_books(daemon))
        assert_second_cpu_counts(daemon)
    for event in seen[0].keys() - {"steal-time"}:
        totals = [books[event]["cores"] for books in seen]
        assert totals == sorted(totals), event


def test_a_cpu_is_counted_whenever_it_came_online(guest, start_daemon):
    guest.write(ONLINE, 0)
    daemon = start_daemon("--events=cycles")
    guest.write(ONLINE, 1)
    assert_second_cpu_counts(daemon)

    # The stopped daemon never sees the CPU offline, but its counters die all the same.
    pid = daemon.process.pid
    guest.sh(f"kill -STOP {pid}; echo 0 >{ONLINE}; echo 1 >{ONLINE}; kill -CONT {pid}")
    assert_second_cpu_counts(daemon)
    assert_balanced(daemon.wait_for_rollup()["books"])


def test_an_excluded_cpu_has_no_counters_and_gets_no_interrupts(guest, start_daemon):
    daemon = start_daemon("--events=cycles", "--exclude-cpus=1")
    assert [core["excluded"] for core in daemon.cpc("status")["cores"]] == [False, True]

    def least_share(cpu):
        results = perf_stat(guest, ["cycles"] * COUNTERS, "sleep", "0.2", options=["-C", cpu])
        return min(share for _, share in results)

    assert least_share(0) < 1
    assert least_share(1) == 1

    # The kernel sends interrupts of its own, so this probes the function that a flush's interrupt runs.
    guest.sh("mount -t tracefs trace /sys/kernel/tracing")
    guest.write("/sys/kernel/tracing/kprobe_events", "p:flush __bpf_prog_test_run_raw_tp")

    def flushes(cpu):
        ask = ["cpc", "--socket", daemon.socket, "cores", "--interval", "100ms", "--count", 5]
        ((count, _),) = perf_stat(guest, ["kprobes:flush"], *ask, options=["-C", cpu])
        return count

    assert flushes(0) >= 5
    assert flushes(1) == 0
    assert [row["cpu"] for row in daemon.rows("cores")] == [0]
    guest.sh(": >/sys/kernel/tracing/kprobe_events; umount /sys/kernel/tracing")
