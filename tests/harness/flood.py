"""Packets that one CPU sends and another handles, in a private network namespace."""
import os

from .program import Program

PACED_NS = 30_000


def two_cpus():
    """The CPU that handles the packets and the one that sends them, or None."""
    cpus = sorted(cpu for cpu in os.sched_getaffinity(0) if cpu < 32)
    return cpus[:2] if len(cpus) > 1 else None


def flood(milliseconds, gap_ns=PACED_NS, burst=1, steered=True):
    """`gap_ns` is the mean time between packets."""
    handler, sender = two_cpus()
    setup = ("mount -t sysfs sys /sys && ip link set lo up && "
             f'echo {steered << handler:x} >/sys/class/net/lo/queues/rx-0/rps_cpus && '
             f'exec taskset -c {sender} "$@"')
    return Program("flood", milliseconds, gap_ns * burst, burst,
                   wrapper=["unshare", "--net", "--mount", "sh", "-c", setup, "sh"])
