"""The charged counts on this kernel. Where two CPUs are no siblings, the daemon is told that they are."""
import os

import pytest

from harness import Daemon
from harness.checks import only, received
from harness.machine import HAS_TSC, with_bind_mount
from harness.program import program_path

CLOCKS = ["cpu-time", "cpu-clock", *["tsc"] * HAS_TSC]
EVENTS = "--events=" + ",".join(["page-faults", *CLOCKS[1:]])


def with_siblings(tmp_path, cpus):
    """The words that make `cpus` the siblings of a core, and each other CPU a core of its own."""
    words = []
    for cpu in os.sched_getaffinity(0):
        (tmp_path / str(cpu)).write_text(",".join(map(str, cpus if cpu in cpus else [cpu])))
        words += with_bind_mount(tmp_path / str(cpu),
                                 f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
    return words


def spin(daemon, *times_ms):
    *turns, answer = daemon.cpc_lines("run", "--charged", "--", program_path("overlap"), *times_ms)
    return [only(answer["rows"], tid=turn["tid"]) for turn in turns]


def test_siblings_that_are_both_busy_are_charged_half(tmp_path):
    pair = sorted(os.sched_getaffinity(0))[:2]
    if len(pair) < 2:
        pytest.skip("it takes two CPUs")
    with Daemon(EVENTS, wrapper=with_siblings(tmp_path, pair)) as daemon:
        for row in spin(daemon, 100, 1600, 100, 1600):
            assert row["charged"]["page-faults"] == row["counts"]["page-faults"]
            for clock in CLOCKS:
                assert row["charged"][clock] == pytest.approx(row["counts"][clock] * received(row) / 2, 0.03)


def test_a_weight_scales_time_and_the_charged_books_balance(tmp_path):
    with Daemon(EVENTS, wrapper=with_siblings(tmp_path, [])) as daemon:
        kinds = {row["kind"] for row in daemon.rows("cores")}
        (row,) = spin(daemon, 0, 100)
        assert row["charged"]["cpu-time"] == round(row["counts"]["cpu-time"] * received(row))
    weights = ",".join(f"{kind}=0.25" for kind in kinds)
    with Daemon(EVENTS, "--core-weights", weights, wrapper=with_siblings(tmp_path, [])) as daemon:
        (row,) = spin(daemon, 0, 100)
        assert row["charged"]["page-faults"] == row["counts"]["page-faults"]
        daemon.wait_for_rollup()
        until = daemon.cpc("status")["last_rollup_ns"]
        with daemon.connect() as connection:
            reply = connection.call("GetHistory", by="user", until_ns=until, unattributed=True)
            users = reply["answer"]["rows"]
            cores = connection.call("GetHistory", by="core", until_ns=until)["answer"]["rows"]
    for clock in CLOCKS:
        assert row["charged"][clock] == pytest.approx(row["counts"][clock] * received(row) / 4, 1e-3)
    by_user, by_core = ([sum(filter(None, column)) for column in zip(*(row["charged"] for row in rows))]
                        for rows in [users, cores])
    assert by_user == by_core
    columns = zip(*(row["counts"] for row in cores))
    time, *_, interrupts, stolen, _ = (sum(filter(None, column)) for column in columns)
    assert by_core[0] == pytest.approx((time - interrupts - stolen) / 4, 1e-3)
