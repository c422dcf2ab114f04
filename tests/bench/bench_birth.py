"""Time added to creating and ending a thread, against `perf stat` with inheritance."""
from harness import run_program

from .counting import event_sets, quiet_daemon
from .pairs import added, paired, ratios
from .usage import cpu_ms

ROUNDS = 61
THREADS = 2000
# The thread and its creator share a CPU, so that the time is work and not waiting.
ONE_CPU = ["taskset", "--cpu-list", "0"]
PERF_NAMES = {"cpu-time": "task-clock", "tsc": "msr/tsc/"}


def thread_ns(*wrapper):
    return run_program("churn", "timed", THREADS, wrapper=[*ONE_CPU, *wrapper])["ns"]


def booking_ns(flags):
    with quiet_daemon(*flags, interval="1s") as daemon:
        before = cpu_ms([daemon.process.pid])
        run_program("churn", "threads", 25 * THREADS)
        daemon.wait_for_rollup()
        return (cpu_ms([daemon.process.pid]) - before) * 1e6 / (25 * THREADS)


def run(report):
    for flags, events in event_sets():
        def with_daemon():
            with quiet_daemon(*flags):
                return thread_ns()

        perf = ["perf", "stat", "-o/dev/null", *(f"-e{PERF_NAMES.get(name, name)}" for name in events)]
        ours, theirs = paired(ROUNDS, thread_ns, with_daemon, lambda: thread_ns(*perf))
        print(f" {', '.join(events)}")
        report.figure("a thread with nothing counting", [off for _, off in ours + theirs], "ns")
        report.figure("+ cpcd", added(ours), "ns")
        report.figure("+ perf stat", added(theirs), "ns")
        report.figure("cpcd / perf stat", ratios(added(ours), added(theirs)), "x", at_most=0.5)
        report.figure("the daemon's CPU, to book and store it", [booking_ns(flags) for _ in range(3)], "ns")
