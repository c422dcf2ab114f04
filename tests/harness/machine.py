"""What this machine has, found without asking cpc."""
import functools
import subprocess
from pathlib import Path

HAS_TSC = Path("/sys/bus/event_source/devices/msr/events/tsc").exists()


@functools.cache
def has_pmu():
    done = subprocess.run(["perf", "stat", "-x,", "-e", "cycles", "true"], capture_output=True, text=True,
                          check=True)
    return "<not supported>" not in done.stderr


def cgroup_root():
    """Where cgroup v2 is mounted, or None."""
    mounts = (line.split() for line in Path("/proc/mounts").read_text().splitlines())
    return next((Path(fields[1]) for fields in mounts if fields[2] == "cgroup2"), None)


def with_bind_mount(source, target):
    """The words that make the command after them, and nothing else, see `source` at `target`."""
    return ["unshare", "--mount", "sh", "-c", 'mount --bind "$1" "$2" && shift 2 && exec "$@"', "sh",
            source, target]
