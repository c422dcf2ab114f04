"""Time added to a context switch, against perf descriptors on each thread.

Every measurement is the difference of two neighbouring runs, one with the counting on and one with it off,
so that the machine's drift cancels. The order changes from round to round.
"""
import random

from harness import Daemon, run_workload

ROUNDS = 31
ROUND_TRIPS = 10_000
FREE_IN_THE_HOOK = ["context-switches", "migrations"]


def switch_ns(events=()):
    return run_workload("pingpong", ROUND_TRIPS, *events)["ns_per_switch"]


def with_daemon(flags):
    with Daemon(*flags, interval=None) as daemon:
        daemon.rollups()
        result = switch_ns()
        daemon.stop()
    return result


def counted_events(flags):
    with Daemon(*flags, interval=None) as daemon:
        events = daemon.cpc("status")["events"]
        daemon.stop()
    return [event["name"] for event in events if event["state"] != "unavailable"]


def compare(report, flags):
    events = counted_events(flags)
    fewer = [event for event in events if event not in FREE_IN_THE_HOOK]
    ways = {
        "cpcd": lambda: with_daemon(flags),
        "perf descriptors": lambda: switch_ns(events),
        "perf descriptors, without switches and migrations": lambda: switch_ns(fewer),
    }
    bare = []
    added = {name: [] for name in ways}
    for number in range(ROUNDS):
        for name in random.sample(list(ways), len(ways)):
            if number % 2:
                on, off = ways[name](), switch_ns()
            else:
                off, on = switch_ns(), ways[name]()
            bare.append(off)
            added[name].append(on - off)

    print(f" {', '.join(events)}")
    report.figure("a switch with nothing counting", bare, "ns")
    for name, values in added.items():
        report.figure(f"+ {name}", values, "ns")
    ours, peer, lighter_peer = added.values()
    report.figure("cpcd / perf descriptors", ratios(ours, peer), "x", at_most=0.5)
    report.figure("cpcd / those without switches and migrations", ratios(ours, lighter_peer), "x")


def ratios(ours, theirs):
    # Noise can make the peer look free. That round then counts against cpcd.
    return [our / max(their, 1) for our, their in zip(ours, theirs)]


def run(report):
    compare(report, [])
    compare(report, ["--events=page-faults"])
