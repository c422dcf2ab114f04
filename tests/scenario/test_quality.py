"""What is known of a number follows it into history and every format."""
import csv
import io

import pytest

from harness.checks import only
from scenario.machine import SECOND, Machine

LISTINGS = [["threads"], ["processes"], ["cores"], ["history", "--by", "thread"], ["history", "--by", "user"],
            ["history", "--by", "core"]]
HYBRID = {"bus/event_source/devices/cpu_core/cpus": "0-1", "bus/event_source/devices/cpu_core/type": "4",
          "bus/event_source/devices/cpu_atom/cpus": "2-3", "bus/event_source/devices/cpu_atom/type": "10"}


def test_a_scaled_count_is_marked_everywhere_with_its_coverage():
    with Machine(events=["cycles", "cache-misses", "cache-references"], cpus=1) as machine:
        machine.run(machine.spawn(1), cpu_time=4 * SECOND, cycles=50, cache_misses=700,
                    cache_references=2800)
        machine.hinder("cache-misses", 0, "it takes turns", estimated_ns=3 * SECOND)
        machine.cut()
        for command in LISTINGS:
            answer = machine.cpc(*command)
            assert answer["rows"][0]["scaled"] == ["cache-misses", "system-time"]
            only(answer["events"], name="cache-misses", state="scaled", coverage=0.25,
                 reason="it takes turns")
            table = machine.run_cpc(*command).stdout
            assert "~700" in table and "~25.0" in table and "~50" not in table, table
            (row,) = csv.DictReader(io.StringIO(machine.run_cpc(*command, format="csv").stdout))
            assert row["scaled"].split() == ["cache-misses", "system-time"]


def test_an_event_missing_on_one_cpu_is_null_there_and_partial_in_sums(machine):
    machine.run(machine.spawn(1), 0, cpu_time=SECOND, cycles=50)
    machine.run(machine.spawn(2), 1, cpu_time=SECOND)
    machine.hinder("cycles", 1, "no counter", missed_ns=SECOND)
    machine.cut()
    for command in [["threads"], ["history", "--by", "thread"]]:
        assert machine.totals("tid", *command) == {1: 50, 2: None}
    assert machine.totals("cpu", "history", "--by", "core") == {0: 50, 1: None}
    assert machine.rows("history", "--by", "user")[0]["partial"] == ["cycles"]
    status = machine.cpc("status")
    only(status["events"], name="cycles", coverage=0.5)
    only(only(status["cores"], cpu=1)["events"], name="cycles", state="unavailable", reason="no counter")
    assert "CPU 1: cycles is unavailable: no counter." in machine.run_cpc("status").stdout


def test_a_changed_event_list_leaves_each_event_its_own_time(machine):
    machine.run(machine.spawn(1), cpu_time=SECOND, cycles=50)
    machine.cut()
    machine.stop()
    machine.events = ["page-faults"]
    machine.start()
    machine.run(machine.spawn(1), cpu_time=SECOND, page_faults=7)
    machine.cut()
    steps = machine.rows("history", "--by", "user", "--step", "10s")
    pairs = [(row["counts"]["cycles"], row["counts"]["page-faults"]) for row in steps]
    assert pairs == [(50, None), (None, 7)]
    (row,) = machine.rows("history", "--by", "user")
    assert (row["counts"]["cycles"], row["counts"]["page-faults"]) == (50, 7)
    assert sorted(row["partial"]) == ["cycles", "page-faults"]


@pytest.mark.parametrize("bits", [32, 48, 53, 64])
def test_a_reading_that_passes_a_power_of_two_stays_exact(machine, bits):
    thread = machine.spawn(1)
    machine.run(thread, cpu_time=1, cycles=2**bits - 2)
    machine.cut()
    machine.run(thread, cpu_time=1, cycles=5)
    machine.cut()
    for command in LISTINGS:
        assert max(row["counts"]["cycles"] for row in machine.rows(*command)) == 2**bits + 3


def test_cores_are_summed_by_kind():
    with Machine(cpus=4, sysfs=HYBRID) as machine:
        for cpu in range(4):
            machine.run(machine.spawn(cpu + 1), cpu, cpu_time=1, cycles=10**cpu)
        machine.cut()
        for command in [["cores", "--kinds"], ["history", "--by", "core-kind"]]:
            assert machine.totals("kind", *command) == {"performance": 11, "efficiency": 1100}
        assert only(machine.rows("cores"), cpu=2)["kind"] == "efficiency"
        assert "efficiency" in machine.run_cpc("cores").stdout


def test_512_cores_are_stored_and_listed():
    with Machine(cpus=512) as machine:
        for cpu in range(512):
            machine.run(machine.spawn(cpu + 1), cpu, cpu_time=1, cycles=2**60)
        machine.cut()
        assert machine.totals("cpu", "history", "--by", "core") == dict.fromkeys(range(512), 2**60)
        assert machine.cpc("status")["books"]["cycles"]["threads"] == 2**69


@pytest.mark.parametrize("switch_ns, timed, warned",
                         [(300, 1000, False), (9000, 1000, True), (9000, 8, False)])
def test_slow_counters_are_warned_of_once_enough_switches_are_timed(switch_ns, timed, warned):
    with Machine(switch_ns=switch_ns, timed_switches=timed) as machine:
        status = machine.cpc("status")
        assert status["overhead"]["switch_ns"] == switch_ns
        assert any("9000 ns to each context switch" in warning for warning in status["warnings"]) == warned
