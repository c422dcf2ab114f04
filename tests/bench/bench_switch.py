"""Time added to a context switch, against perf descriptors on each thread.

The peer has no descriptors for switches and migrations, which the daemon always counts.
"""
import collections
import resource

from harness import TIMEOUT, Program
from harness.bound import through

from .counting import event_sets, quiet_daemon
from .pairs import added, paired, ratios

NO_COUNTER = "--events=cpu-time"


def compare(report, flags, events, threads, switches, rounds, at_most):
    with Program("relay", threads, switches) as relay:
        def switch_ns(private_events=()):
            relay.process.stdin.write(" ".join(private_events).encode() + b"\n")
            return relay.read(5 * TIMEOUT)["ns_per_switch"]

        def with_daemon(*flags):
            with quiet_daemon(*flags) as daemon:
                result = switch_ns()
                inside[flags].append(daemon.cpc("status")["overhead"]["switch_ns"])
            return result

        def beside_a_reader():
            with quiet_daemon(*flags) as daemon, \
                    Program("bound", "cpu-time", "bind", "say", "pause", wrapper=through(daemon)) as reader:
                reader.read(), reader.read()
                return switch_ns()

        inside = collections.defaultdict(list)
        ours, least, watched, theirs = paired(rounds, switch_ns, lambda: with_daemon(*flags),
                                              lambda: with_daemon(NO_COUNTER), beside_a_reader,
                                              lambda: switch_ns(events))
    print(f" {', '.join(events)}, with {threads:,} threads taking turns")
    report.figure("a switch with nothing counting", [off for _, off in ours + theirs], "ns")
    report.figure("+ cpcd", added(ours), "ns")
    report.figure("  of which in the hook, by its own clock", inside[tuple(flags)], "ns")
    report.figure("+ cpcd with cpu-time alone", added(least), "ns")
    report.figure("  of which in the hook", inside[(NO_COUNTER,)], "ns")
    report.figure("+ cpcd, while another thread has a page", added(watched), "ns")
    report.figure("+ perf descriptors", added(theirs), "ns")
    report.figure("cpcd / perf descriptors", ratios(added(ours), added(theirs)), "x", at_most=at_most)


def run(report):
    for flags, events in event_sets():
        compare(report, flags, events, 2, 10_000, 101, at_most=0.33)
        # The peer needs them all in one process.
        descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)[1] - 4
        compare(report, flags, events, min(10_000, descriptors // len(events)), 50_000, 41, at_most=0.5)
