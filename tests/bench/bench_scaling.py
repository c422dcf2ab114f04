"""How the daemon's costs grow from 2,000 threads to 20,000, and from one client to 100."""
import contextlib
import statistics
import time

from harness import Program, cpc_command

from .counting import quiet_daemon
from .usage import bpf_map_megabytes, cpu_ms, megabytes, milliseconds

SECONDS = 4


def costs_at(threads):
    with Program("sleepers", threads, threads // 100) as sleepers:
        sleepers.read()
        with quiet_daemon(interval="1s") as daemon:
            pid = daemon.process.pid
            daemon.wait_for_rollup(2)
            before = cpu_ms([pid])
            time.sleep(SECONDS)
            idle = (cpu_ms([pid]) - before) / SECONDS
            listing = cpc_command("threads", socket=daemon.socket, format="json")
            listing_ms = statistics.median(milliseconds(listing) for _ in range(11))
            return {("CPU each second", "ms"): idle,
                    ("listing every thread", "ms"): listing_ms,
                    ("memory and maps", "MB"): megabytes(pid, "VmHWM") + bpf_map_megabytes(pid)}


def cost_of(clients, daemon):
    """Each watches the active threads, once a second."""
    with contextlib.ExitStack() as stack:
        connections = [stack.enter_context(daemon.connect()) for _ in range(clients)]
        for connection in connections:
            connection.send("Watch", {"by": "thread", "interval_ns": 10**9, "active": True}, more=True)
        spent = []
        for _ in range(SECONDS + 1):
            for connection in connections:
                connection.receive()
            spent.append(cpu_ms([daemon.process.pid]))
    return (spent[-1] - spent[0]) / SECONDS


def run(report):
    few, many = costs_at(2000), costs_at(20_000)
    for name, unit in few:
        report.figure(f"{name}, at 2,000 threads", [few[name, unit]], unit)
        report.figure("at 20,000", [many[name, unit]], unit)
        report.figure("20,000 / 2,000", [many[name, unit] / few[name, unit]], "x", at_most=10)
    with Program("sleepers", 2000, 20) as sleepers, quiet_daemon() as daemon:
        sleepers.read()
        one, hundred = cost_of(1, daemon), cost_of(100, daemon)
    report.figure("CPU each second, with one client watching", [one], "ms")
    report.figure("with 100", [hundred], "ms")
    report.figure("100 / 1", [hundred / one], "x", at_most=100)
