"""Charged counts, from the snapshot to the CLI."""
from harness import wait_until
from harness.checks import only, total
from scenario.machine import SECOND, SIDE_TIMES, Machine

CHARGED = ["cpu-time", "cycles"]


def both(row, event="cycles"):
    return row["counts"][event], row["charged"][event]


def test_raw_and_charged_counts_are_kept_through_every_tier():
    flags = ["--keep-intervals", "20s", "--keep-minutes", "3m", "--keep-hours", "2h"]
    with Machine(*flags, events=["cycles", "page-faults"], charged=CHARGED) as machine:
        thread = machine.spawn(100)
        machine.run(thread, cpu_time=100, cycles=2**62, page_faults=7)
        machine.run(thread, share=0.5, cpu_time=100, cycles=2**62, page_faults=1)
        machine.run("unattributed", share=0.5, cpu_time=10, cycles=30)
        machine.cut()
        expected = (2**63, 3 * 2**61)
        assert both(only(machine.rows("threads", "--charged"), tid=100)) == expected
        machine.exit(thread)
        for seconds in [10] * 12 + [600] * 12 + [7200] * 14:
            machine.cut(seconds)
        wait_until(lambda: machine.cpc("history")["resolution_ns"] > 3600 * SECOND, "a day's rollup")
        for by in ["process", "command", "cgroup", "user"]:
            (row,) = machine.rows("history", "--by", by, "--charged")
            assert both(row) == expected
            assert (both(row, "cpu-time"), both(row, "page-faults")) == ((200, 150), (8, 8))
        cores = machine.rows("history", "--by", "core", "--charged")
        assert total(cores, "cycles", "charged") == 3 * 2**61 + 15
        with machine.connect() as connection:
            answer = connection.call("GetHistory", by="user")["answer"]
        assert answer["unattributed"] == [10, 0, 0, 30, 0, 0, 0, 0, 0]
        assert answer["unattributed_charged"] == [5, 0, 0, 15, 0, 0, 0, 0, 0]
        status = machine.cpc("status")
        names = ["cpu-time", "context-switches", "migrations", "cycles", "page-faults", *SIDE_TIMES]
        assert [event["name"] for event in status["events"]] == list(status["books"]) == names


def test_time_without_smt_is_charged_in_full_beside_time_with_it():
    with Machine() as machine:
        for charged, expected in [([], (100, 100)), (CHARGED, (200, 150)), ([], (300, 250))]:
            machine.charged = charged
            machine.restart()
            machine.run(machine.spawn(100), share=0.5, cpu_time=1, cycles=100)
            machine.cut()
            (row,) = machine.rows("history", "--by", "user", "--charged")
            assert (both(row), row["partial"]) == (expected, [])


def test_what_was_not_counted_has_no_charge():
    with Machine(charged=CHARGED, cpus=1) as machine:
        machine.run(machine.spawn(100), share=0.5, cpu_time=100)
        machine.hinder("cycles", 0, "paused", missed_ns=100)
        machine.cut()
        (row,) = machine.rows("history", "--by", "user", "--charged")
        assert (both(row), both(row, "cpu-time")) == ((None, None), (100, 50))
        assert "charged" not in machine.rows("threads")[0]


def test_rows_by_user_and_cgroup_keep_both_apart(machine):
    work = {(1, "/a"): 1, (1, "/b"): 20, (2, "/a"): 300}
    for tid, ((uid, cgroup), cycles) in enumerate([*work.items()] * 2, 100):
        thread = machine.spawn(tid, b"w%d" % tid, uid=uid, cgroup=cgroup.encode())
        machine.run(thread, cpu_time=1, cycles=cycles)
    machine.cut()
    with machine.connect() as connection:
        for method in ["GetTotals", "GetHistory"]:
            rows = connection.call(method, by="user_cgroup")["answer"]["rows"]
            assert sorted((row["uid"], row["cgroup"], row["counts"][3]) for row in rows) == [
                (*key, 2 * cycles) for key, cycles in work.items()]
