"""A Java sample against ThreadMXBean.getCurrentThreadCpuTime."""
from harness import SOURCE, Daemon, scratch_directory
from harness.java import compile_java, reports, run_java
from harness.machine import HAS_TSC


def run(report):
    with scratch_directory() as classes, Daemon(*["--events=tsc"] * HAS_TSC, interval=None) as daemon:
        compile_java([SOURCE / "tests/bench/java/SampleCost.java"], classes)
        cases = [("cpu-time", ["cpu-time"], daemon.socket),
                 *[("cpu-time and tsc", ["cpu-time", "tsc"], daemon.socket)] * HAS_TSC,
                 ("cpu-time with no daemon", ["cpu-time"], classes / "absent")]
        for name, events, socket in cases:
            times = reports(run_java(classes, "SampleCost", *events, socket=socket))
            report.figure("getCurrentThreadCpuTime", times["theirs"], "ns")
            report.figure(f"sample of {name}", times["ours"], "ns")
            ratios = [ours / theirs for ours, theirs in zip(times["ours"], times["theirs"])]
            report.figure(f"sample of {name} / that", ratios, "x",
                          at_most=0.2 if socket.exists() else None)
