"""The Python package's queries, against scripted amounts. Nothing here loads libcpc."""
import contextlib
import itertools
import pickle
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone

import pandas
import pytest

from harness import SOURCE, TIMEOUT
from harness.checks import only
from scenario import slices
from scenario.machine import NOON, SECOND, Machine

sys.path.insert(0, str(SOURCE / "libcpc/python"))
import cpc  # noqa: E402


def test_keys_and_filters_give_the_scripted_sums(machine):
    played = slices.play(machine)
    filters = [
        ({}, lambda keys: True),
        ({"where": {"cgroup": b"*\xff'%_"}}, lambda keys: keys["cgroup"] == slices.CGROUPS[5]),
        ({"where": {"cgroup": "/odd/\udcff*"}}, lambda keys: keys["cgroup"] == slices.CGROUPS[5]),
        ({"where": {"command": ["make", "cc?"], "user": 4201}},
         lambda keys: keys["command"] != b"cc1plus" and keys["user"] == b"4201"),
        ({"cgroup": "/system.slice/web.service"}, lambda keys: keys["cgroup"] in slices.CGROUPS[1:3]),
    ]
    for (by, depth), (options, passes) in itertools.product(slices.GROUPINGS, filters):
        rows = cpc.history(by.split(","), depth=depth, socket=machine.socket, **options)
        found = [(slices.keys_of({**row, "user": str(row.get("uid"))}, by), row["cycles"]) for row in rows]
        assert found == slices.expected(played, by, depth, passes), (by, depth, options)


def test_a_data_frame_takes_the_rows_with_exact_counts_and_their_marks():
    with Machine(events=["cycles", "cache-misses"], charged=["cycles"]) as machine:
        machine.run(machine.spawn(1, b"caf\xe9"), 0, share=0.5, cpu_time=4 * SECOND, cycles=2**60 + 2,
                    cache_misses=700)
        machine.run(machine.spawn(2, b"plain"), 1, cpu_time=SECOND, cache_misses=9)
        machine.run("idle", 0, cpu_time=SECOND, cycles=33)
        machine.hinder("cache-misses", 0, "it takes turns", estimated_ns=3 * SECOND)
        machine.hinder("cycles", 1, "no counter", missed_ns=SECOND)
        machine.cut()
        threads = cpc.history("thread", socket=machine.socket)
        (user,) = cpc.history("user", socket=machine.socket)
        first, rest = cpc.totals("thread", limit=1, socket=machine.socket)
        core = only(cpc.history("core", socket=machine.socket), cpu=0)
    frame = pandas.DataFrame(threads)
    assert frame.groupby("uid")["cpu-time"].sum().to_dict() == {1000: 5 * SECOND}
    assert list(frame["name"]) == ["caf\ufffd", "plain"]
    assert list(frame["name_hex"].dropna()) == [b"caf\xe9".hex()]
    assert list(pandas.DataFrame(threads, dtype=object)["cycles"]) == [2**60 + 2, None]
    assert threads[0]["charged:cycles"] == 2**59 + 1
    assert list(threads[0]) == list(threads[1])
    assert "cache-misses" in threads[0]["scaled"].split()
    assert threads.events["cache-misses"]["reason"] == "it takes turns"
    assert user["partial"] == "cycles"
    assert [(row["tid"], row["other"], row["omitted"]) for row in (first, rest)] == [(1, False, 0),
                                                                                     (None, True, 1)]
    assert core["idle:cycles"] == 33
    assert pickle.loads(pickle.dumps(threads)).events == threads.events


def test_history_takes_a_period_and_steps(machine, monkeypatch):
    monkeypatch.setenv("CPC_SOCKET", str(machine.socket))
    thread = machine.spawn(1)
    for cycles in 1, 20, 300, 4000:
        machine.run(thread, cpu_time=5, cycles=cycles)
        machine.cut(10)
    noon = datetime(2026, 12, 1, 14, tzinfo=timezone(timedelta(hours=2)))
    rows = cpc.history("user", since=noon + timedelta(seconds=10), until=noon + timedelta(seconds=30),
                       step=10)
    assert [(row["start_ns"], row["end_ns"], row["cycles"]) for row in rows] == [
        (NOON + 10 * SECOND, NOON + 20 * SECOND, 20), (NOON + 20 * SECOND, NOON + 30 * SECOND, 300)]
    ago = datetime.now(timezone.utc) - (noon + timedelta(seconds=21))
    assert [row["cycles"] for row in cpc.history("user", since=ago)] == [4300]
    assert cpc.status()["rollups"] == 4


def test_an_answer_in_many_pieces_is_joined(machine):
    for tid in range(1, 3001):
        machine.run(machine.spawn(tid), cpu_time=tid, cycles=tid)
    machine.cut()
    with machine.connect() as connection:
        assert len(list(connection.stream("GetTotals", by="thread"))) > 1
    rows = cpc.totals("thread", socket=machine.socket)
    assert [(row["tid"], row["cycles"]) for row in rows] == [(tid, tid) for tid in range(3000, 0, -1)]


def test_a_stream_gives_gains_and_then_says_that_the_daemon_has_gone(machine):
    thread = machine.spawn(1)
    machine.run(thread, cpu_time=5, cycles=1000)
    machine.cut()
    stream = cpc.watch("thread", interval=0.01, socket=machine.socket, timeout=TIMEOUT)
    next(stream)
    machine.run(thread, cpu_time=5, cycles=77)
    machine.cut()
    gains = (row["cycles"] for rows in itertools.islice(stream, 500) for row in rows)
    assert next(filter(None, gains)) == 77
    machine.stop()
    with pytest.raises(cpc.Error) as raised:
        list(stream)
    assert raised.value.reason == "Unreachable"


def test_refusals_and_misuse_are_exceptions(machine, scratch):
    with pytest.raises(cpc.Error, match="colour"):
        cpc.totals("colour", socket=machine.socket)
    with pytest.raises(cpc.Error, match="'limit'"):
        cpc.totals(limit="ten", socket=machine.socket)
    with pytest.raises(cpc.Error, match=f"{scratch}/none: No such file") as raised:
        cpc.status(socket=scratch / "none")
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (copy.reason, copy.errno) == ("Unreachable", 2)
    for options in {"since": 3600}, {"step": "1h"}, {"where": "user=0"}, {"where": {"user": [None]}}:
        with pytest.raises(TypeError):
            cpc.history(socket=machine.socket, **options)


@pytest.mark.parametrize("reply, reason", [
    (b"HTTP/1.1 400\0", "Protocol"), (b"[]\0", "Protocol"), (b'{"parameters": {"answer": 1}}\0', "Protocol"),
    (b'{"parameters": {"answer": {"rows": [], "unfinished": true}}}\0', "Protocol"),
    (b'{"parameters": {"ans', "Unreachable"), (None, "Unreachable"),
    (b'{"error": "io.cpc.Counters.LimitExceeded", "parameters": {"message": "no"}}\0', "LimitExceeded"),
])
def test_a_broken_or_silent_peer_is_an_error(scratch, reply, reason):
    with socket.socket(socket.AF_UNIX) as listener, ThreadPoolExecutor() as pool:
        listener.bind(str(scratch / "peer"))
        listener.listen()
        asked = pool.submit(cpc.totals, socket=scratch / "peer", timeout=TIMEOUT if reply else 0.05)
        if reply:
            with contextlib.closing(listener.accept()[0]) as connection:
                connection.sendall(reply)
        assert asked.exception(TIMEOUT).reason == reason
