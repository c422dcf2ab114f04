"""Time added to a system call by `cpc syscalls`, by `perf trace -s`, and by bpftrace if installed."""
import json
import random
import shutil
import subprocess

from harness import CPC, scratch_directory, program_path

from .pairs import ratios

ROUNDS = 7
WORK = [str(program_path("calls")), "timed=300000"]
# The peers need tracefs, which may not be mounted.
WITH_TRACEFS = ["unshare", "--mount", "sh", "-c", 'mount -t tracefs no /sys/kernel/tracing; exec "$@"', "sh"]
SCRIPT = """
tracepoint:raw_syscalls:sys_enter /pid == cpid/ { @start[tid] = nsecs; @calls[args->id] = count(); }
tracepoint:raw_syscalls:sys_exit /@start[tid]/ {
    @ns[args->id] = hist(nsecs - @start[tid]); delete(@start[tid]);
}
"""


def call_ns(command):
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return json.loads(next(line for line in output.splitlines() if line.startswith('{"ns"')))["ns"]


def run(report):
    with scratch_directory() as directory:
        ours = [CPC, "syscalls", "--format=json", "--output"]
        ways = {"cpc syscalls": [*ours, directory / "plain", "--", *WORK],
                "cpc syscalls --stacks": [*ours, directory / "stacks", "--stacks", "--", *WORK],
                "perf trace -s": [*WITH_TRACEFS, "perf", "trace", "-s", "--", *WORK]}
        if shutil.which("bpftrace"):
            ways["bpftrace"] = [*WITH_TRACEFS, "bpftrace", "-e", SCRIPT, "-c", " ".join(WORK)]
        bare, added, stated = [], {name: [] for name in ways}, {"plain": [], "stacks": []}
        for _ in range(ROUNDS):
            for name in random.sample(list(ways), len(ways)):
                bare.append(call_ns(WORK))
                added[name].append(call_ns(ways[name]) - bare[-1])
            for name, values in stated.items():
                values.append(json.loads((directory / name).read_text())["cost_ns"])
    report.figure("getppid with nothing tracing", bare, "ns")
    for name, values in added.items():
        report.figure(f"+ {name}", values, "ns")
    report.figure("what cpc says that it adds", stated["plain"], "ns")
    report.figure("the same with --stacks", stated["stacks"], "ns")
    for peer in list(ways)[2:]:
        report.figure(f"cpc / {peer}", ratios(added["cpc syscalls"], added[peer]), "x", at_most=1)
