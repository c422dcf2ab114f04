"""False alarms and misses of `cpc compare` and of hyperfine, while other work comes and goes on every CPU."""
import contextlib
import json
import math
import os
import shutil
import subprocess

from harness import cpc, program_path
from harness.paths import scratch_directory

from .counting import quiet_daemon

COMPARISONS = 50
RUNS = 10
INSTRUCTIONS = 100_000_000
# Bursts of up to 100 ms, with pauses of up to 50.
LOAD = """
import random, time
end = time.time() + 1200
while (now := time.time()) < end:
    until = now + random.random() / 10
    while time.time() < until:
        pass
    time.sleep(random.random() / 20)
"""


@contextlib.contextmanager
def loaded_machine():
    loads = [subprocess.Popen(["/usr/bin/python3", "-c", LOAD]) for _ in range(2 * os.cpu_count())]
    try:
        yield
    finally:
        for load in loads:
            load.kill()
            load.wait()


def cpc_interval(commands, socket):
    row = cpc("compare", "--repeat", RUNS, *commands, socket=socket)["rows"][0]
    return row["low"], row["high"]


def hyperfine_intervals(commands, file):
    """The ratio of the means with the deviation that it prints, and with a 95% interval made from that."""
    subprocess.run(["hyperfine", "-N", "--warmup=1", f"--runs={RUNS}", f"--export-json={file}", *commands],
                   capture_output=True, check=True)
    a, b = json.loads(file.read_text())["results"]
    ratio = b["mean"] / a["mean"]
    deviation = ratio * math.hypot(a["stddev"] / a["mean"], b["stddev"] / b["mean"])
    error = 2.1 * deviation / math.sqrt(RUNS)
    return {"hyperfine, as printed": (ratio - deviation, ratio + deviation),
            "hyperfine, with a t-test": (ratio - error, ratio + error)}


def run(report):
    if not shutil.which("hyperfine"):
        report.skip("hyperfine")
        return
    with scratch_directory() as directory, quiet_daemon() as daemon, loaded_machine():
        for percent in 0, 5:
            lengths = INSTRUCTIONS, INSTRUCTIONS * (100 + percent) // 100
            commands = [f"{program_path('loops')} {length}" for length in lengths]
            wrong = {}
            for _ in range(COMPARISONS):
                intervals = {"cpc compare": cpc_interval(commands, daemon.socket),
                             "cpc compare, with no daemon": cpc_interval(commands, directory / "none"),
                             **hyperfine_intervals(commands, directory / "results.json")}
                for tool, (low, high) in intervals.items():
                    wrong[tool] = wrong.get(tool, 0) + (low <= 1 if percent else not low <= 1 <= high)
            print(f" {'misses of 5% more work' if percent else 'false alarms for equal work'}")
            for tool, count in wrong.items():
                report.figure(tool, [count], f"of {COMPARISONS}")
