"""Ageing, the cap and faults of the store, as the CLI shows them."""
import random

import pytest

from harness import wait_until
from harness.checks import only, total
from scenario.machine import SECOND, Machine

QUICK = ["--keep-intervals", "20s", "--keep-minutes", "3m", "--keep-hours", "2h"]


def test_old_threads_become_an_exact_other_row():
    with Machine(*QUICK) as machine:
        for tid in range(100, 200):
            machine.run(machine.spawn(tid), cpu_time=tid, cycles=1)
        for _ in range(12):
            machine.cut()
        wait_until(lambda: machine.cpc("history")["resolution_ns"] == 60 * SECOND, "a minute's rollup")
        answer = machine.cpc("history", "--by", "thread")
        assert {row["tid"] for row in answer["rows"]} == {None, *range(136, 200)}
        assert only(answer["rows"], other=True)["counts"]["cycles"] == 36
        table = machine.run_cpc("history", "--by", "thread", "--limit", 100)
        assert "(other)" in table.stdout and "folded" in table.stdout + table.stderr
        assert machine.totals("pid", "history", "--by", "process") == dict.fromkeys(range(100, 200), 1)


@pytest.mark.parametrize("seed", range(2))
def test_births_exits_execs_restarts_and_folds_conserve_the_totals(seed):
    chance = random.Random(seed)
    expected, live = {}, []
    with Machine(*QUICK, "--max-disk", "1M", "--keep-exits", "10") as machine:
        for tid in range(100, 700):
            live.append(machine.spawn(tid, uid=chance.randrange(4), within=chance.choice([None, *live[-1:]])))
            thread, cycles = chance.choice(live), chance.randrange(2**55)
            machine.run(thread, chance.randrange(2), cpu_time=1, cycles=cycles)
            expected[thread.uid] = expected.get(thread.uid, 0) + cycles
            if chance.random() < 0.7:
                live.remove(thread)
                machine.exit(thread)
            else:
                machine.update(thread, name=b"exec-%d" % tid, uid=chance.randrange(4))
            if chance.random() < 0.1:
                machine.cut(chance.choice([10, 10, 600, 7200]))
                if chance.random() < 0.1:
                    machine.time_ns += chance.choice([5, -86400, 365 * 86400]) * SECOND
                    machine.restart()
                    live = []
        machine.cut()
        assert machine.totals("uid", "history", "--by", "user") == expected
        for by in ["thread", "process", "command", "cgroup", "core"]:
            assert total(machine.rows("history", "--by", by), "cycles") == sum(expected.values())
        assert machine.cpc("history")["resolution_ns"] > 7200 * SECOND


def test_a_truncated_database_is_set_aside_with_a_warning(machine):
    machine.cut()
    machine.stop()
    remains = machine.database.read_bytes()[:10_000]
    machine.database.write_bytes(remains)
    machine.start()
    assert any("set aside" in warning for warning in machine.cpc("status")["warnings"])
    assert "being salvaged" in machine.log
    assert (machine.state_dir / "cpc.db.damaged-1").read_bytes() == remains
    machine.run(machine.spawn(100), cpu_time=1, cycles=7)
    machine.cut()
    assert machine.totals("pid", "history") == {100: 7}
