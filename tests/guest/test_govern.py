"""`cpc govern` against the real scheduler. Two cgroups fight for one CPU, and page faults are the unit."""
import contextlib
import time

import pytest

from harness import as_user
from harness.checks import only
from harness.governed import JOURNAL, shares_file, weights_of
from harness.guest import GUEST_TIMEOUT
from harness.guest_daemon import GuestDaemon
from harness.waiting import wait_until

ROOT = "/sys/fs/cgroup"
CGROUPS = ["/fair/dear", "/fair/cheap"]
DEAR, CHEAP = (ROOT + cgroup for cgroup in CGROUPS)
FAULTS_PER_SECOND = {DEAR: 6000, CHEAP: 2000}


class Rivals:
    def __init__(self, guest, daemon):
        self.guest = guest
        self.daemon = daemon
        self.jobs = {}
        self.words = ["govern", "--shares", shares_file(guest, f"{daemon.directory}/shares.toml", CGROUPS),
                      "--unit=page-faults", "--interval=100ms"]

    def add(self, cgroup):
        self.guest.output("mkdir", cgroup)
        self.jobs[cgroup] = self.guest.start("paced", FAULTS_PER_SECOND[cgroup])
        self.guest.write(f"{cgroup}/cgroup.procs", self.jobs[cgroup].pid)

    def remove(self, cgroup):
        self.jobs.pop(cgroup).end("KILL")
        self.guest.output("rmdir", cgroup)

    def govern(self):
        return self.guest.start("cpc", "--socket", self.daemon.socket, "--format=json", *self.words)

    def weights(self):
        return weights_of(self.guest, CGROUPS)

    def wait_for_weights(self, *expected, rel=0.1):
        wait_until(lambda: self.weights() == pytest.approx(expected, rel), expected, GUEST_TIMEOUT)

    def faults(self):
        """By the kernel's own accounts."""
        files = [f"/proc/{self.jobs[cgroup].pid}/stat" for cgroup in (DEAR, CHEAP)]
        return [int(line.split()[9]) for line in self.guest.output("cat", *files).splitlines()]

    def ratio_of_faults(self, total):
        before = self.faults()
        while sum(after := self.faults()) - sum(before) < total:
            time.sleep(0.2)
        return (after[0] - before[0]) / (after[1] - before[1])


@pytest.fixture(scope="module")
def daemon(guest):
    guest.sh(f"cd {ROOT}; mkdir fair; for at in . fair; do echo +cpu >$at/cgroup.subtree_control; done")
    with GuestDaemon(guest, "--events=page-faults", "--max-threads=1024", interval="10s") as running:
        yield running
    guest.sh(f"cd {ROOT}; rmdir fair; echo -cpu >cgroup.subtree_control; rm -rf {JOURNAL}")


@pytest.fixture
def rivals(guest, daemon):
    rivals = Rivals(guest, daemon)
    with contextlib.ExitStack() as stack:
        for cgroup in FAULTS_PER_SECOND:
            rivals.add(cgroup)
            stack.callback(rivals.remove, cgroup)
        wait_until(lambda: min(rivals.faults()) > 300, "both jobs to be past their start")
        yield rivals


def test_a_dry_run_says_what_it_would_do_and_writes_nothing(guest, daemon, rivals):
    guest.output("rm", "-rf", JOURNAL)
    last = daemon.cpc_lines(*rivals.words, "--dry-run", "--count=4")[-1]
    assert (last["unit"], last["dry_run"]) == ("page-faults", True)
    dear = only(last["rows"], cgroup=CGROUPS[0], state="waiting", original=100)
    assert dear["target"] == pytest.approx(50, abs=15)
    assert rivals.weights() == [100, 100]
    assert guest.run("test", "-e", JOURNAL).returncode == 1

    partly_blind = daemon.run_cpc(*rivals.words, "--dry-run", wrapper=as_user(42071))
    assert partly_blind.returncode == 1 and "only their own threads" in partly_blind.stderr


def test_faults_of_3_to_1_are_brought_within_5_percent_of_equal(rivals):
    ungoverned = rivals.ratio_of_faults(4000)
    with rivals.govern() as governor:
        for _ in range(6):
            governor.read()
        governed = rivals.ratio_of_faults(6000)
        assert governor.end("TERM") == 0
    print(f"Faults of one cgroup over the other's: {ungoverned:.3f}, and governed {governed:.3f}")
    assert ungoverned == pytest.approx(3, 0.1)
    assert governed == pytest.approx(1, 0.05)
    assert rivals.weights() == [100, 100]


def test_the_next_governor_undoes_what_a_killed_one_did(guest, daemon, rivals):
    guest.write(f"{DEAR}/cpu.weight", 300)
    with rivals.govern() as governor:
        rivals.wait_for_weights(100, 300)
        second = daemon.run_cpc(*rivals.words)
        assert second.returncode == 1 and "another governor is running" in second.stderr
        governor.end("KILL")
    assert rivals.weights()[0] < 150
    daemon.output(*rivals.words, "--count=1")
    assert rivals.weights() == [300, 100]


def test_it_follows_changes_to_the_cgroups_and_outlasts_the_daemon(guest, daemon, rivals):
    with rivals.govern() as governor:
        rivals.wait_for_weights(50, 150)
        rivals.remove(CHEAP)
        wait_until(lambda: "there is no such cgroup" in governor.log, "a word of it", GUEST_TIMEOUT)
        rivals.add(CHEAP)
        rivals.wait_for_weights(50, 150)

        daemon.output("pause")
        rivals.wait_for_weights(100, 100, rel=0)
        assert "page-faults" in governor.log.split("The governor waits")[0].splitlines()[-1]
        daemon.stop()
        daemon.start()
        rivals.wait_for_weights(50, 150)
        assert governor.end("TERM") == 0
    assert rivals.weights() == [100, 100]


def test_a_throttled_cgroup_is_seen_as_capped_and_gains_no_weight(guest, daemon, rivals):
    guest.write(f"{DEAR}/cpu.max", "2000 20000")
    rows = [only(line["rows"], cgroup=CGROUPS[0]) for line in daemon.cpc_lines(*rivals.words, "--count=4")]
    assert "capped" in [row["state"] for row in rows]
    assert max(row["weight"] for row in rows) <= 100
