"""Waits, interrupts, stolen and system time, from the snapshot to the bill."""
import sqlite3

import pytest

from harness import wait_until
from harness.checks import only, total
from harness.metrics import page_of
from scenario.machine import SECOND, SIDE_TIMES, Machine
from scenario.reports import needs_root

TIMES = {"cpu_time": 10 * SECOND, "wait_time": 45 * SECOND, "interrupt_time": SECOND,
         "steal_time": 2 * SECOND, "system_time": 3 * SECOND}
EXPECTED = {name.replace("_", "-"): time for name, time in TIMES.items()}


def query(machine, sql):
    with sqlite3.connect(f"file:{machine.database}?mode=ro", uri=True) as database:
        return database.execute(sql).fetchall()


def test_each_time_reaches_metrics_views_and_the_oldest_tier():
    with Machine("--keep-intervals", "20s", "--keep-minutes", "3m", "--keep-hours", "2h") as machine:
        thread = machine.spawn(100)
        machine.run(thread, **TIMES)
        machine.cut()
        page = page_of(machine)
        for name in SIDE_TIMES:
            family = f"cpc_user_{name.removesuffix('-time')}_seconds_total"
            assert page.value(family, uid="1000") * SECOND == EXPECTED[name]
        machine.exit(thread)
        for seconds in [10] * 12 + [600] * 12 + [7200] * 14:
            machine.cut(seconds)
        wait_until(lambda: machine.cpc("history")["resolution_ns"] > 3600 * SECOND, "a day's rollup")
        for command in ["threads", "--exited"], ["history", "--by", "cgroup"], ["history", "--by", "core"]:
            row = machine.rows(*command)[0]
            assert EXPECTED.items() <= row["counts"].items() and row["scaled"] == ["system-time"]
        stored = query(machine, "SELECT event, count, scaled FROM workload_counts WHERE event LIKE '%-time'")
        marked = [(name, time, name == "system-time") for name, time in EXPECTED.items()]
        assert sorted(stored) == sorted(marked)


def test_a_table_has_only_the_times_that_matter(machine):
    machine.run(machine.spawn(100), cpu_time=10 * SECOND, wait_time=SECOND, interrupt_time=SECOND // 20)
    machine.run(machine.spawn(101), cpu_time=1000, steal_time=900)
    machine.cut()
    assert machine.run_cpc("threads").stdout.splitlines()[1].split()[-3:] == ["CYCLES", "WAIT", "CGROUP"]


def test_a_time_that_the_kernel_cannot_give_is_null_with_the_reason(machine):
    machine.run(machine.spawn(100), cpu_time=SECOND)
    machine.hinder("steal-time", 0, "no hypervisor says", missed_ns=SECOND)
    machine.cut()
    for command in ["threads"], ["history"]:
        answer = machine.cpc(*command)
        assert answer["rows"][0]["counts"]["steal-time"] is None
        only(answer["events"], name="steal-time", state="unavailable", reason="no hypervisor says")


@needs_root
@pytest.mark.parametrize("unit, share, expected", [
    ("cpu-time", 1, {"user": 14 * SECOND, "interrupts": 2 * SECOND, "steal": 4 * SECOND}),
    ("tsc", 1, {"user": 14_000, "interrupts": 2000, "steal": 4000}),
    ("tsc", "1/2", {"user": 7000, "interrupts": 1000, "steal": 2000}),
    # A CPU's counters stand still while its time is stolen.
    ("cycles", 1, {"user": 14_000, "interrupts": 2000}),
    ("instructions", 1, {"user": 18}),
])
def test_a_report_has_the_remainder_as_rows_of_nobodys(unit, share, expected):
    with Machine(events=["cycles", "tsc", "instructions"], charged=["cpu-time", "cycles", "tsc"]) as machine:
        for uid in 1, 2:
            thread = machine.spawn(uid, uid=uid)
            machine.run(thread, share=share, tsc=10_000, cycles=8000, instructions=9, **TIMES)
            machine.cut(60)
        for flags in [], ["--step", "1m"], ["--limit", 1]:
            report = machine.cpc("report", "--unit", unit, "--price", "100/total", *flags)
            charges = {}
            for row in report["rows"]:
                kind = "user" if row["kind"] == "other" else row["kind"]
                charges[kind] = charges.get(kind, 0) + row["charged"]
            assert charges == {**expected, "unattributed": 0}
            assert report["total"]["charged"] == sum(expected.values())
            assert report["total"]["cost"] == "100.00"
        # A tenant's own bill has no part of them.
        assert [row["kind"] for row in machine.rows("report", "--unit", unit, "--uid", 1)] == ["user"]


@needs_root
def test_a_virtual_machine_lacks_cycles_and_is_billed_by_a_clock():
    with Machine(events=["cycles", "tsc"], cpus=1) as machine:
        vcpu = machine.spawn(1, uid=1)
        machine.run(vcpu, cpu_time=SECOND, cycles=10, tsc=2000)
        machine.run_guest(vcpu, "cycles", SECOND)
        machine.run(machine.spawn(2, uid=2), cpu_time=9 * SECOND, cycles=27_000, tsc=18_000)
        machine.cut()
        for command in ["threads"], ["history", "--by", "user"]:
            answer = machine.cpc(*command)
            assert {row["uid"]: row["partial"] for row in answer["rows"]} == {1: ["cycles"], 2: []}
            assert "virtual machines" in only(answer["events"], name="cycles", coverage=0.9)["reason"]
            assert total(answer["rows"], "cycles") == 27_010
        machine.run(vcpu, cpu_time=SECOND)
        machine.hinder("cycles", 0, "paused", missed_ns=SECOND)
        machine.cut()
        report = machine.cpc("report")
        assert report["unit"] == "tsc" and any("virtual machines" in note for note in report["notes"])


def test_each_boot_records_what_its_generic_events_mean(machine):
    machine.cut()
    machine.boot = "second-boot"
    machine.restart()
    machine.cut()
    assert "cache-misses: second-boot." in machine.run_cpc("status").stdout
    assert query(machine, "SELECT * FROM event_meanings") == [(1, "cache-misses", "Scripted", "first-boot"),
                                                              (2, "cache-misses", "Scripted", "second-boot")]
