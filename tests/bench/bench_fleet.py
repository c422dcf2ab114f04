"""What one host ships in a day, and a report over 30 days from 100 simulated hosts and from 1,000."""
import random
import subprocess
import time

from fleet.relay import Relay
from fleet.shipping import ship
from harness import SOURCE, cpc
from harness.clickhouse import clickhouse_servers
from scenario.machine import Machine

HOURS = 30 * 24
HOUR = 3600 * 10**9
START = 1_793_491_200 * 10**9  # 2026-11-01
USERS = 4
WORKLOADS = 12
ROUNDS = 5


def add_hosts(server, first, end):
    """The engine makes the rows. It has only the counts that a report reads."""
    times = {"cpu-time": 1, "interrupt-time": 0, "steal-time": 0}
    for level, events, keys in [("batch", [""], 1),
                                ("event", [*times, "context-switches", "migrations", "cycles"], 1),
                                ("user", [*times, "cycles"], USERS), ("workload", ["cycles"], WORKLOADS)]:
        columns = {
            "level": f"'{level}'", "run": "intHash64(h)", "host_id": "h",
            "day": f"toDate({START // (24 * HOUR)} + intDiv(t, 24))",
            "host": "concat('host-', toString(h))", "batch": f"intHash64(h * {HOURS} + t)",
            "after_rollup": "t * 360", "last_rollup": "t * 360 + 360", "elapsed_ns": HOUR, "step_ns": HOUR,
            "start_ns": f"{START} + t * {HOUR}", "end_ns": f"{START + HOUR} + t * {HOUR}",
        }
        if level == "event":
            columns.update(cores_ns=64 * HOUR, coverage=1, state="'counting'")
        elif level != "batch":
            count = f"(1000000000000 + h * 7919 + t * 104729) * {WORKLOADS // keys}"
            columns.update(detail="'user'", uid=f"k % {USERS}", marks=1,
                           user_name=f"concat('user-', toString((h + k % {USERS}) % 50))")
        if level == "workload":
            columns.update(detail="'command'", command="'worker'",
                           cgroup="concat('/system.slice/app-', toString((h + k) % 200), '.service')")
        for event in events:
            columns["event"] = f"'{event}'"
            if "marks" in columns:
                columns["raw"] = columns["charged"] = f"{count} * {times.get(event, 1)}"
            server.sql(f"INSERT INTO cpc.usage ({', '.join(columns)}) "
                       f"SELECT {', '.join(map(str, columns.values()))} FROM (SELECT number % {keys} AS k, "
                       f"intDiv(number, {keys}) % {HOURS} AS t, "
                       f"{first} + intDiv(number, {keys * HOURS}) AS h "
                       f"FROM system.numbers LIMIT {(end - first) * HOURS * keys})", timeout=600)
    server.sql("OPTIMIZE TABLE cpc.usage", timeout=600)


def seconds_to_report(server, hosts, by):
    expected = WORKLOADS * sum(10**12 + h * 7919 + t * 104729 for h in range(hosts) for t in range(HOURS))
    times = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        answer = cpc("report", "--fleet", server.url, "--by", by)
        times.append(time.perf_counter() - start)
        assert answer["total"]["charged"] == expected
    return times


def measure_a_day(report, server):
    """A scripted host with 100 workloads of 10 users, whose counts are random and so compress badly."""
    events = ["cycles", "instructions", "cache-misses", "tsc"]
    sizes = {"cpu_time": 10**11, "context_switches": 10**6, "migrations": 10**4, "cycles": 3 * 10**11,
             "instructions": 5 * 10**11, "cache_misses": 10**9, "tsc": 3 * 10**11, "wait_time": 10**10,
             "system_time": 10**10}
    with Machine(events=events, charged=["cpu-time", "cycles", "tsc"]) as host, Relay(server.port) as relay:
        threads = [host.spawn(pid, b"command-%d" % pid, uid=1000 + pid % 10,
                              cgroup=b"/system.slice/app-%d.service" % (pid % 50)) for pid in range(1, 101)]
        for _ in range(24 * 12):
            for thread in threads:
                counts = {event: random.randrange(size) for event, size in sizes.items()}
                counts.update(interrupt_time=counts["cpu_time"] // 97, steal_time=counts["cpu_time"] // 89)
                host.run(thread, share=random.uniform(0.5, 1), **counts)
            host.cut(300)
            ship(host, relay)
        report.figure("sent by one host in a day", [sum(len(sent[-1]) for sent in relay.inserts) / 1e6], "MB")
    server.sql("OPTIMIZE TABLE cpc.usage")
    stored, rows = server.sql("SELECT sum(bytes), sum(rows) FROM system.parts "
                              "WHERE active AND database = 'cpc'").split()
    report.figure(f"stored for it, in {int(rows):,} rows", [int(stored) / 1e6], "MB")
    server.sql("DROP DATABASE cpc")


def run(report):
    subprocess.run([SOURCE / "scripts/install", "fleet", "servers"], check=True)
    with clickhouse_servers(1) as (server,):
        server.create_tables()
        measure_a_day(report, server)
        server.create_tables()
        times = {}
        for had, hosts in (0, 100), (100, 1000):
            add_hosts(server, had, hosts)
            for by in "user", "host", "cgroup":
                times[hosts, by] = seconds_to_report(server, hosts, by)
                report.figure(f"cpc report --fleet --by {by}, {hosts:,} hosts", times[hosts, by], "s",
                              at_most=2 if hosts == 1000 else None)
        for by in "user", "host", "cgroup":
            report.figure(f"1,000 hosts / 100, by {by}",
                          [many / few for many, few in zip(times[1000, by], times[100, by])], "x", at_most=10)
