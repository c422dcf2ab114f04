"""What a neighbour's packets add to a thread's charge, and what timing them costs the packets."""
from harness import Program
from harness.checks import only
from harness.flood import flood, two_cpus

from .counting import quiet_daemon
from .pairs import paired

WORK = 1_000_000_000


def excess(report, gap_us, burst):
    print(f" a packet each {gap_us} us, {burst} to an interrupt")
    with quiet_daemon("--events=cpu-time") as daemon:
        def work():
            with Program("loops", WORK, wrapper=["taskset", "-c", two_cpus()[0]]) as loops:
                ids = loops.read()
                loops.finish()
            row = only(daemon.rows("threads", "--exited", "--charged", "--pid", ids["pid"]), **ids)
            return row["counts"]["cpu-time"] - row["counts"]["steal-time"], row["charged"]["cpu-time"]

        def flooded():
            with flood(60_000, 1000 * gap_us, burst):
                return work()

        def quiet():
            # The sender spins here too, since two virtual CPUs may share a core.
            with flood(60_000, gap_ns=10**12):
                return work()

        (pairs,) = paired(101, quiet, flooded)
    report.figure("fixed work takes longer under packets, less stolen time",
                  [100 * (on[0] / off[0] - 1) for on, off in pairs], "%")
    report.figure("and is charged more", [100 * (on[1] / off[1] - 1) for on, off in pairs], "%")
    report.figure("the part of the excess that is still charged",
                  [(on[1] - off[1]) / (on[0] - off[0]) if on[0] > off[0] else 1 for on, off in pairs], "x",
                  at_most=0.5)


def throughput(report):
    def packets_a_second():
        with flood(100, gap_ns=0) as sender:
            return sender.read()["per_second"]

    def with_daemon():
        with quiet_daemon():
            return packets_a_second()

    (pairs,) = paired(401, packets_a_second, with_daemon)
    print(" packets as fast as they go")
    report.figure("packets a second, with nothing counting", [off for _, off in pairs], "")
    report.figure("fewer with cpcd", [100 * (1 - on / off) for on, off in pairs], "%", at_most=3)


def run(report):
    excess(report, 30, 1)
    excess(report, 5, 32)
    throughput(report)
