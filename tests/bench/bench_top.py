"""cpc top and its daemon against `top -H`, at 10,000 threads and a frame a second."""
import time
from pathlib import Path

from harness import Daemon, Program, cpc_command, scratch_directory
from harness.terminal import Terminal

from .usage import cpu_ms

THREADS = 10_000
ROUNDS = 3
SECONDS = 5


def cost(command, sign, others=()):
    with scratch_directory() as directory, Terminal(directory) as terminal:
        terminal.start(command)
        terminal.wait_for(sign)
        shell = terminal.ask("pane_pid")
        pids = [int(Path(f"/proc/{shell}/task/{shell}/children").read_text()), *others]
        before, started = cpu_ms(pids), time.monotonic()
        time.sleep(SECONDS)
        return (cpu_ms(pids) - before) / (time.monotonic() - started)


def run(report):
    with Daemon(interval=None) as daemon, Program("sleepers", THREADS) as sleepers:
        sleepers.read()
        daemon.wait_for_rollup(1)
        ours, theirs = [], []
        for _ in range(ROUNDS):
            ours.append(cost(cpc_command("top", socket=daemon.socket), " over ", [daemon.process.pid]))
            theirs.append(cost(["top", "-H", "-d", "1"], "Threads:"))
        report.figure("top -H, CPU each second", theirs, "ms")
        report.figure("cpc top and cpcd", ours, "ms")
        report.figure("cpc top and cpcd / top -H", [a / b for a, b in zip(ours, theirs)], "x", at_most=0.2)
