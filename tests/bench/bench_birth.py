"""Time added to creating and ending a thread, against `perf stat` with inheritance."""
from harness import run_workload

from .counting import event_sets, quiet_daemon
from .pairs import added, paired, ratios
from .usage import cpu_ms

ROUNDS = 21
THREADS = 3000
# The thread and its creator share a CPU, so that the time is work and not waiting.
ONE_CPU = ["taskset", "--cpu-list", "0"]
PERF_NAMES = {"cpu-time": "task-clock", "tsc": "msr/tsc/"}


def thread_ns(*wrapper):
    return run_workload("churn", "threads", THREADS, wrapper=[*ONE_CPU, *wrapper])["elapsed_ns"] / THREADS


def run(report):
    for flags, events in event_sets():
        booking_ns = []

        def with_daemon():
            with quiet_daemon(*flags, interval="200ms") as daemon:
                daemon.wait_for_rollup(1)
                before = cpu_ms([daemon.process.pid])
                result = thread_ns()
                daemon.wait_for_rollup()
                booking_ns.append((cpu_ms([daemon.process.pid]) - before) * 1e6 / THREADS)
            return result

        perf = ["perf", "stat", "-o/dev/null", *(f"-e{PERF_NAMES.get(name, name)}" for name in events)]
        ours, theirs = paired(ROUNDS, thread_ns, with_daemon, lambda: thread_ns(*perf))
        print(f" {', '.join(events)}")
        report.figure("a thread with nothing counting", [off for _, off in ours + theirs], "ns")
        report.figure("+ cpcd", added(ours), "ns")
        report.figure("+ perf stat", added(theirs), "ns")
        report.figure("cpcd / perf stat", ratios(added(ours), added(theirs)), "x", at_most=0.5)
        report.figure("the daemon's own CPU, to book and store it", booking_ns, "ns")
