"""An ordinary user reads one thread over the socket, against asking for the same thread after a cut."""
import statistics

from harness import Daemon, Program, as_user, run_program

ROUNDS = 5
CALLS = 1000
USER = as_user(42063)


def measure(report, daemon, label, *tid):
    rounds = [run_program("read_thread", daemon.socket, CALLS, *tid, wrapper=USER) for _ in range(ROUNDS)]
    medians = {method: [statistics.median(times[method]) / 1e3 for times in rounds] for method in rounds[0]}
    tails = [statistics.quantiles(times["ReadThread"], n=100)[-1] / 1e3 for times in rounds]
    report.figure(f"{label}: median", medians["ReadThread"], "us")
    report.figure(f"{label}: 99th percentile", tails, "us", at_most=200)
    report.figure(f"{label}: median / GetTotals", [ours / cut for ours, cut in zip(*medians.values())], "x")


def run(report):
    with Daemon(interval=None) as daemon:
        for threads in (10, 10_000):
            with Program("sleepers", threads) as sleepers:
                sleepers.read()
                print(f" beside {threads:,} sleeping threads")
                measure(report, daemon, "its own thread")
                with Program("loops", "forever", wrapper=USER) as spinner:
                    measure(report, daemon, "a running thread", spinner.read()["tid"])
        daemon.stop()
