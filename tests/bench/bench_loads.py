"""How much slower a parallel build and a messaging load are with the daemon running."""
import os
import subprocess

from harness import SOURCE

from .counting import quiet_daemon
from .pairs import paired
from .usage import cpu_ms, milliseconds

SOURCES = [*SOURCE.glob("libcpc/base/*.cpp"), *SOURCE.glob("tests/programs/[a-m]*.c")]
# Not through ccache, and with no file to write.
MAKEFILE = f"""all: {' '.join(f'{source}.done' for source in SOURCES)}
%.done: %
\t@gcc -O2 $(if $(filter %.cpp,$<),-std=gnu++20) -D_GNU_SOURCE -I{SOURCE}/libcpc -I{SOURCE}/libcpc/include \\
\t    -c -o /dev/null $<
"""
BUILD = ["make", f"-j{os.cpu_count()}", "--file=/dev/null", f"--eval={MAKEFILE}"]
MESSAGING = ["perf", "bench", "sched", "messaging", "--pipe", "--thread", "--group=4", "--nr_loops=100"]


def compare(report, name, command, rounds, at_most):
    own_share = []

    def with_daemon():
        with quiet_daemon(interval="1s") as daemon:
            before, spent = daemon.cpc("cores")["rows"], cpu_ms([daemon.process.pid])
            result = milliseconds(command)
            spent = cpu_ms([daemon.process.pid]) - spent
            after, hook_ns = daemon.cpc("cores")["rows"], daemon.cpc("status")["overhead"]["switch_ns"]
        switches, busy_ns = (sum(b["counts"][event] - a["counts"][event] for a, b in zip(before, after))
                             for event in ("context-switches", "cpu-time"))
        own_share.append(100 * (switches * hook_ns + spent * 1e6) / busy_ns)
        return result

    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    (pairs,) = paired(rounds, lambda: milliseconds(command), with_daemon)
    print(f" {name}")
    report.figure("with no monitor", [off for _, off in pairs], "ms")
    report.figure("slower with cpcd", [100 * (on / off - 1) for on, off in pairs], "%", at_most=at_most)
    report.figure("the hook's and the daemon's part of the CPU time", own_share, "%")


def run(report):
    compare(report, f"make -j{os.cpu_count()} of {len(SOURCES)} files", BUILD, 21, at_most=0.5)
    compare(report, " ".join(MESSAGING), MESSAGING, 41, at_most=10)
