"""What `cpc metrics` prints of scripted counts."""
import collections
import os
import random
from decimal import Decimal

import pytest

from harness import as_user
from harness.metrics import HOSTILE_CGROUPS, page_of
from scenario.machine import NOON, SECOND, Machine

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="exporting takes root or group cpc")


def test_cores_users_and_cgroups_have_exact_raw_and_charged_counts():
    with Machine(events=["cycles", "page-faults"], charged=["cpu-time", "cycles"]) as machine:
        web = machine.spawn(100, uid=0, cgroup=b"/web")
        machine.run(machine.spawn(101, uid=42001, cgroup=b"/web"), 0, cpu_time=7, cycles=1, page_faults=3)
        machine.run("unattributed", 0, share=0.5, cpu_time=10, cycles=30)
        machine.run("idle", 1, cpu_time=5 * SECOND, cycles=9)
        for _ in range(5):
            machine.run(web, 1, share=0.5, cpu_time=SECOND + 2, cycles=2**62 + 2, page_faults=100)
            machine.cut()
        page = page_of(machine)
    cycles = 5 * (2**62 + 2)
    assert page.by("cpc_user_cycles_total", "uid") == {"0": cycles, "42001": 1, "other": 0}
    assert page.by("cpc_user_charged_cycles_total", "uid") == {"0": cycles // 2, "42001": 1, "other": 0}
    assert page.by("cpc_cgroup_page_faults_total", "cgroup") == {b"/web": 503, b"other": 0}
    assert page.value("cpc_cgroup_cpu_seconds_total", cgroup="/web") == Decimal("5.000000017")
    assert page.value("cpc_cgroup_charged_cpu_seconds_total", cgroup="/web") == Decimal("2.500000012")
    assert page.by("cpc_core_cycles_total", "cpu") == {"0": 31, "1": cycles}
    assert page.by("cpc_core_charged_cycles_total", "cpu") == {"0": 16, "1": cycles // 2}
    assert page.by("cpc_core_idle_cpu_seconds_total", "cpu") == {"0": 0, "1": 5}
    assert page.value("cpc_unattributed_cycles_total") == 30
    assert page.value("cpc_unattributed_charged_cycles_total") == 15
    assert page.by("cpc_user_info", "uid") == {"0": 1} and page.value("cpc_user_info", user="root")
    assert "cpc_user_charged_page_faults_total" not in page
    assert {label for samples in page.values() for labels, _ in samples for label in labels} == {
        "cpu", "kind", "uid", "user", "cgroup", "event", "state", "version"}


def test_other_never_falls_while_cgroups_come_go_and_overtake(machine):
    """Each page is from a new process, so this holds across restarts of the exporter too."""
    dice = random.Random(8)
    truth = collections.defaultdict(collections.Counter)
    last, ever_named = {}, set()
    for step in range(12):
        for tid in range(100 * step + 1, 100 * step + 5):
            number = dice.randrange(2 * step + 3)
            thread = machine.spawn(tid, uid=42000 + number, cgroup=b"/job%d" % number)
            counts = {event: dice.randrange(2**step * 100) for event in ["cycles", "migrations"]}
            machine.run(thread, cpu_time=dice.randrange(1, SECOND), **counts)
            machine.exit(thread)
            for event, count in counts.items():
                truth[f"cpc_cgroup_{event}_total"][thread.cgroup] += count
                truth[f"cpc_user_{event}_total"][str(thread.uid)] += count
        machine.cut()
        page = page_of(machine, "--limit", 3)
        for family, totals in truth.items():
            series = page.by(family, "cgroup" if "cgroup" in family else "uid")
            other = series.pop(b"other" if "cgroup" in family else "other")
            assert series.items() <= totals.items()
            assert sorted(series.values()) == sorted(totals.values())[-3:]
            assert other == totals.total() - sum(series.values()) >= last.get(family, 0)
            last[family] = other
            ever_named |= series.keys()
    assert len(ever_named) > 12 and min(last.values()) > 0


def test_live_cgroups_get_the_places_and_a_removed_one_shows_its_last_value_first(machine):
    dice = random.Random(3)
    truth, live, last_other = collections.Counter(), [], 0
    for step in range(30):
        live.append(machine.spawn(step + 1, cgroup=b"/jobs/%d" % step))
        for thread in live:
            cycles = dice.randrange(1, 1000) * (1000 if step < 3 else 1)
            machine.run(thread, cpu_time=1, cycles=cycles)
            truth[thread.cgroup] += cycles
        ending = [live.pop(dice.randrange(len(live)))] if len(live) > 2 else []
        for thread in ending:
            machine.exit(thread)
            machine.remove_cgroup(thread.cgroup)
        machine.cut(60)
        series = page_of(machine, "--limit", 4).by("cpc_cgroup_cycles_total", "cgroup")
        other = series.pop(b"other")
        assert series.keys() >= {thread.cgroup for thread in live + ending}
        assert series.items() <= truth.items()
        assert other == truth.total() - sum(series.values()) >= last_other
        last_other = other
    machine.cut(600)
    assert page_of(machine).by("cpc_cgroup_cycles_total", "cgroup").keys() == {
        b"other", *(thread.cgroup for thread in live)}


def test_each_hostile_cgroup_is_a_series_of_its_own(machine):
    expected = {name: 2**number for number, name in enumerate(HOSTILE_CGROUPS)}
    too_long = {b"/" + b"x" * 2000: 3, b"/" + b"\xff" * 200: 4}
    for tid, (name, cycles) in enumerate({**expected, **too_long}.items(), 1):
        machine.run(machine.spawn(tid, cgroup=name), cpu_time=1, cycles=cycles)
    machine.cut()
    page = page_of(machine)
    assert page.by("cpc_cgroup_cycles_total", "cgroup") == {**expected, b"other": 7}
    assert page.text.replace("\n", "").isprintable() and page.value("cpc_up") == 1
    for plain in ["/system-serial\\x2dgetty.slice", "/über/日本"]:
        assert ({"cgroup": plain}, expected[plain.encode()]) in page["cpc_cgroup_cycles_total"]


def test_an_event_that_is_not_counted_has_no_series_and_health_tells_why():
    events = ["cycles", "instructions", "cache-misses", "branches", "branch-misses"]
    with Machine(events=events) as machine:
        threads = [machine.spawn(1, uid=1), machine.spawn(2, uid=2)]
        for later in [False, True]:
            for cpu, thread in enumerate(threads):
                machine.run(thread, cpu, cpu_time=4 * SECOND, cache_misses=10, branch_misses=3 * (cpu == 0),
                            instructions=0 if later else 5, branches=0 if later else 7)
                machine.hinder("cycles", cpu, "no PMU", missed_ns=4 * SECOND)
                machine.hinder("cache-misses", cpu, "it takes turns", estimated_ns=3 * SECOND)
                if later:
                    machine.hinder("instructions", cpu, "paused", missed_ns=4 * SECOND)
                    machine.hinder("branches", cpu, "its counter was taken", missed_ns=4 * SECOND)
            machine.hinder("branch-misses", 1, "no counter", missed_ns=4 * SECOND)
            machine.cut()
        page = page_of(machine)
    assert [name for name in page if "cycles" in name or "branches" in name] == []
    states = {labels["event"]: labels["state"] for labels, value in page["cpc_event_state"] if value}
    assert [states[event] for event in events] == [
        "unavailable", "paused", "scaled", "unavailable", "counting"]
    coverage = page.by("cpc_event_coverage_ratio", "event")
    assert [coverage[event] for event in events] == [0, 0, 0.25, 0, 0.5]
    assert page.value("cpc_user_instructions_total", uid="1") == 5
    assert page.by("cpc_core_branch_misses_total", "cpu") == {"0": 6}
    assert page.by("cpc_user_branch_misses_total", "uid") == {"1": 6, "other": 0}


def test_each_event_has_families_of_its_own():
    stems = {"PAPI_tot_cyc": "cycles", "cycles:u": "cycles_u", "cpu-clock": "cpu_clock_seconds",
             "L1-dcache-load-misses": "l1_dcache_load_misses", "IDQ:MS_UOPS": "idq_msuops", "r1a8": "r1a8",
             "r1A8": "r1a8_x72314138"}
    with Machine(events=stems) as machine:
        thread = machine.spawn(1)
        machine.run(thread, cpu_time=1)
        counts = [number * SECOND for number in range(1, len(stems) + 1)]
        thread.counts[-len(stems):] = machine.cores[0]["total"][-len(stems):] = counts
        machine.cut()
        page = page_of(machine)
    for number, stem in enumerate(stems.values(), 1):
        unit = 1 if "seconds" in stem else SECOND
        assert page.value(f"cpc_user_{stem}_total", uid="1000") == number * unit
    assert page.value("cpc_user_charged_cycles_u_total", uid="1000") == 2 * SECOND


def test_health_follows_the_daemon_and_the_shipper(scratch):
    with Machine("--max-disk", "64M", "--max-threads", "5000", switch_ns=450) as machine:
        thread = machine.spawn(1)
        machine.run(thread, cpu_time=5)
        machine.cut(100)
        page = page_of(machine, "--ship-dir", scratch)
        expected = {"cpc_start_time_seconds": NOON // SECOND,
                    "cpc_last_rollup_timestamp_seconds": NOON // SECOND + 100,
                    "cpc_rollup_interval_seconds": Decimal("0.02"),
                    "cpc_switch_overhead_seconds": Decimal("450e-9"),
                    "cpc_threads": 1, "cpc_threads_limit": 5000, "cpc_store_limit_bytes": 2**26,
                    "cpc_books_balanced": 1, "cpc_warnings": 0}
        assert {name: page.value(name) for name in expected} == expected
        assert page.value("cpc_store_bytes") > 4096 and page.value("cpc_daemon_cpu_seconds_total") > 0
        assert "cpc_ship_lag_seconds" not in page

        for shipped, lag in [(30, 70), (100, 0), (500, 0)]:
            (scratch / "shipped-until").write_text(f"{NOON + shipped * SECOND}\n")
            assert page_of(machine, "--ship-dir", scratch).value("cpc_ship_lag_seconds") == lag

        machine.run(thread, cpu_time=5)
        machine.lose(thread)
        machine.cut()
        page = page_of(machine)
        assert (page.value("cpc_books_balanced"), page.value("cpc_warnings")) == (0, 1)


def test_a_user_outside_the_group_gets_no_page(machine):
    done = machine.run_cpc("metrics", wrapper=as_user(42001))
    assert (done.returncode, done.stdout) == (1, "") and "group cpc" in done.stderr
