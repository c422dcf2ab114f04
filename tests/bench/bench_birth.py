"""Time added to creating and ending a thread, against `perf stat`, and what storing it takes."""
from harness import run_program

from .counting import event_sets, quiet_daemon
from .pairs import added, paired, ratios
from .usage import cpu_ms, written_bytes

ROUNDS = 61
THREADS = 2000
# The thread and its creator share a CPU, so that the time is work and not waiting.
ONE_CPU = ["taskset", "--cpu-list", "0"]
PERF_NAMES = {"cpu-time": "task-clock", "tsc": "msr/tsc/"}


def thread_ns(*wrapper):
    return run_program("churn", "timed", THREADS, wrapper=[*ONE_CPU, *wrapper])["ns"]


def booking(flags):
    """For each thread: the daemon's CPU time, the bytes written, and the time to create and join one."""
    count = 50 * THREADS
    alone_before = thread_ns()
    with quiet_daemon(*flags, interval="1s") as daemon:
        pid = daemon.process.pid
        daemon.wait_for_rollup(1)
        before_ms, before_bytes = cpu_ms([pid]), written_bytes(pid)
        run_program("churn", "threads", count, wrapper=ONE_CPU)
        daemon.wait_for_rollup()
        spent_ms, written = cpu_ms([pid]) - before_ms, written_bytes(pid) - before_bytes
    return spent_ms * 1e6 / count, written / count, (alone_before + thread_ns()) / 2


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
        spent, written, alone = zip(*(booking(flags) for _ in range(21)))
        report.figure("the daemon's CPU, to book and store it", spent, "ns")
        report.figure("that / a thread with nothing counting", ratios(spent, alone), "x", at_most=0.12)
        report.figure("bytes written for it", written, "B", at_most=200)
