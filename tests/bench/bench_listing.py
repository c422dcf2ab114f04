"""Listing 10,000 live threads, against `ps` reading them from /proc."""
import re
import subprocess
import time
from pathlib import Path

from harness import Daemon, Workload, cpc_command

THREADS = 10_000
ROUNDS = 21


def milliseconds(command):
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return (time.perf_counter() - start) * 1e3


def megabytes(pid, field):
    return int(re.search(rf"{field}:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 / 1e6


def bpf_map_megabytes(pid):
    texts = [info.read_text() for info in Path(f"/proc/{pid}/fdinfo").iterdir()]
    sizes = {found[2]: int(found[1]) for text in texts
             if (found := re.search(r"memlock:\s*(\d+)\nmap_id:\s*(\d+)", text))}
    return sum(sizes.values()) / 1e6


def run(report):
    with Daemon(interval=None) as daemon, Workload("sleepers", THREADS) as sleepers:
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
        report.figure("cpcd's peak resident memory", [megabytes(pid, "VmHWM")], "MB", at_most=40)
        report.figure("its BPF maps, in the kernel", [bpf_map_megabytes(pid)], "MB")
        daemon.stop()
