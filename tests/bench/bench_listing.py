"""Listing 10,000 live threads, against `ps` reading them from /proc."""
from harness import Daemon, Program, cpc_command

from .usage import bpf_map_megabytes, mapped_megabytes, megabytes, milliseconds

THREADS = 10_000
ROUNDS = 21


def run(report):
    with Daemon(interval=None) as daemon, Program("sleepers", THREADS) as sleepers:
        sleepers.read()
        assert len(daemon.rows("threads", "--pid", sleepers.pid)) == THREADS + 1
        commands = {f"cpc threads --format {name}": cpc_command("threads", socket=daemon.socket, format=name)
                    for name in ("table", "json")}
        peer = ["ps", "-eLo", "tid,pid,uid,psr,time,comm"]
        times = {name: [] for name in [*commands, "ps"]}
        for _ in range(ROUNDS):
            for name, command in [*commands.items(), ("ps", peer)]:
                times[name].append(milliseconds(command))
        daemon.wait_for_rollup(1)

        report.figure(" ".join(peer), times["ps"], "ms")
        for name in commands:
            report.figure(name, times[name], "ms", at_most=100)
            report.figure(f"{name} / ps", [ours / ps for ours, ps in zip(times[name], times["ps"])], "x")
        pid = daemon.process.pid
        peak, maps = megabytes(pid, "VmHWM"), bpf_map_megabytes(pid)
        report.figure("cpcd's peak resident memory", [peak], "MB", at_most=40)
        report.figure("its BPF maps, in the kernel", [maps], "MB")
        report.figure("both, less what is in both", [peak + maps - mapped_megabytes(pid)],
                      "MB", at_most=50)
        daemon.stop()
