"""Bytes written for each rollup of an idle host and of a busy one, with pins and without."""
import contextlib
import os
import sqlite3
import time

from harness import Daemon, Program, scratch_directory
from harness.bpffs import mounted_bpffs

from .usage import written_bytes

# Long enough for the WAL to be copied into the file, and for a checkpoint to be written whole again.
ROLLUPS = 150
WAKING = 2500


@contextlib.contextmanager
def both_daemons():
    """They see the same work, and have stored the first rollup, which has every thread."""
    with scratch_directory() as directory, mounted_bpffs(directory) as (folder, wrapper), \
            Daemon(interval="1s") as plain, \
            Daemon("--pin-dir", folder, wrapper=wrapper, interval="1s") as pinned:
        daemons = {"without pins": plain, "with pins": pinned}
        for daemon in daemons.values():
            daemon.wait_for_rollup(2)
        yield daemons
        for daemon in daemons.values():
            daemon.stop()


def rollups_and_bytes(daemon):
    """Also copies the WAL into the file, so that it does not matter when the daemon last did."""
    daemon.wait_for_rollup()
    rollups, before = daemon.rollups(), written_bytes(os.getpid())
    with contextlib.closing(sqlite3.connect(daemon.database)) as database:
        database.execute("PRAGMA wal_checkpoint")
    return rollups, written_bytes(daemon.process.pid), written_bytes(os.getpid()) - before


def measure(report, host, at_most):
    with both_daemons() as daemons:
        before = {name: rollups_and_bytes(daemon) for name, daemon in daemons.items()}
        time.sleep(ROLLUPS)
        for name, daemon in daemons.items():
            first, written_before, _ = before[name]
            last, written, copied = rollups_and_bytes(daemon)
            each = (written - written_before + copied) / (last - first)
            report.figure(f"a rollup of {host}, {name}", [each / 1e3], "kB", at_most=at_most)


def run(report):
    measure(report, "an idle host", at_most=40)
    with Program("sleepers", WAKING, WAKING) as sleepers:
        sleepers.read()
        measure(report, f"{WAKING:,} waking threads", at_most=250)
