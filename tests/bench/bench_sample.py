"""The cost of cpc_set_sample on a thread's own clocks, against the other ways to read its time.

Each round times every way in one process, one after the other.
"""
import subprocess
from pathlib import Path

from harness import Daemon, run_program, scratch_directory
from harness.bound import through
from harness.machine import HAS_TSC

ROUNDS = 21
SAMPLES = 100_000
PAPI_PROGRAM = Path(__file__).parent / "papi_read.c"
PEERS = {"read": "read() on a perf descriptor", "thread_clock": "CLOCK_THREAD_CPUTIME_ID"}


def compare(report, daemon, clocks):
    rounds = [run_program("sampler", "timed", SAMPLES, *clocks, wrapper=through(daemon))
              for _ in range(ROUNDS)]
    (source,) = {one["source"] for one in rounds}
    assert source == ("daemon" if daemon else "perf")
    print(f" {', '.join(clocks)}, from {source}")
    report.figure("cpc_set_sample", [one["sample"] for one in rounds], "ns")
    report.figure("cpc_set_sample, 100 us after the last", [one["after_a_gap"] for one in rounds], "ns")
    for key, name in PEERS.items():
        report.figure(f"cpc_set_sample / {name}", [100 * one["sample"] / one[key] for one in rounds], "%",
                      at_most=10 if daemon else None)
    return rounds


def papi_ns():
    with scratch_directory() as directory:
        program = directory / "papi_read"
        subprocess.run(["cc", "-O2", PAPI_PROGRAM, "-lpapi", "-o", program], check=True)
        return [float(subprocess.check_output(program)) for _ in range(ROUNDS)]


def run(report):
    rounds = []
    with Daemon(*(["--events=tsc"] if HAS_TSC else []), interval=None) as daemon:
        for source in (daemon, None):
            for clocks in [["cpu-time"], ["cpu-time", "tsc"]][:1 + HAS_TSC]:
                rounds += compare(report, source, clocks)
        daemon.stop()
    print(" the other ways")
    for key, name in {**PEERS, "monotonic": "CLOCK_MONOTONIC"}.items():
        report.figure(name, [one[key] for one in rounds], "ns")
    if Path("/usr/include/papi.h").exists():
        report.figure("PAPI_read", papi_ns(), "ns")
