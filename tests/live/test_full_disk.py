"""A state directory on a small tmpfs, which only the daemon's mount namespace has."""
import errno
from pathlib import Path

import pytest

from harness import Daemon, run_program, wait_until
from harness.checks import assert_balanced, total

THREADS = 20_000


def test_a_full_disk_that_is_freed_loses_no_total():
    daemon = Daemon("--events", "page-faults", interval="100ms")
    daemon.state_dir.mkdir()
    daemon.wrapper = ["unshare", "--mount", "--propagation", "private", "sh", "-c",
                      'mount -t tmpfs -o size=32M cpc-test "$0" && exec "$@"', daemon.state_dir]

    def complains():
        return any("Free some space" in warning for warning in daemon.cpc("status")["warnings"])

    with daemon:
        daemon.wait_for_rollup()
        filler = Path(f"/proc/{daemon.process.pid}/root{daemon.state_dir}/filler")
        with pytest.raises(OSError) as full:
            filler.write_bytes(bytes(32 << 20))
        assert full.value.errno == errno.ENOSPC
        wait_until(complains, "a warning of the full disk")
        pid = run_program("churn", "threads", THREADS)["pid"]
        (process,) = wait_until(
            lambda: [row for row in daemon.rows("processes", "--exited", "--pid", pid) if row["exited"]],
            "its exit")
        assert process["threads"] == THREADS + 1 and complains()

        filler.unlink()
        wait_until(lambda: not complains(), "writing to resume")
        daemon.wait_for_rollup()
        books = daemon.cpc("status")["books"]
        assert_balanced(books)
        with daemon.connect() as connection:
            status = connection.call("GetStatus")["status"]
            answer = connection.call("GetHistory", by="user", until_ns=status["last_rollup_ns"])["answer"]
        assert answer["gaps"] == []
        for column, book in enumerate(status["books"]):
            assert sum(row["counts"][column] for row in answer["rows"]) == book["threads"], book
        assert total(daemon.rows("history", "--pid", pid), "page-faults") == process["counts"]["page-faults"]
