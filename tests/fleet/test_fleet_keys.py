"""Several keys, depth, patterns and limits, summed by the engine."""
from fleet.shipping import ship
from harness import cpc
from scenario.machine import Machine
from scenario.slices import check_every_query, expected, keys_of, play


def test_any_keys_depth_filter_and_limit_give_the_true_rows(server):
    slices = []
    for host, scale in ("web-1", 1), ("web-2", 2), ("db", 4):
        with Machine() as machine:
            slices += [({**keys, "host": host.encode()}, cycles) for keys, cycles in play(machine, scale)]
            ship(machine, server, "--step", "1m", host=host)

    def ask(*words):
        return cpc(*words, "--fleet", server.url)

    check_every_query(ask, slices)
    want = expected(slices, "host,cgroup", 1, lambda keys: keys["host"] != b"db")
    words = ["--by", "host,cgroup", "--depth", 1, "--where", "host=web-?"]
    assert [(keys_of(row, "host,cgroup"), row["counts"]["cycles"])
            for row in ask("history", *words)["rows"]] == want
    assert [(keys_of(row, "host,cgroup"), row["raw"]) for row in ask("report", *words)["rows"]] == want
