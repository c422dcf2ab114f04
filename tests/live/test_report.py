"""`cpc report` against amounts that the kernel's own accounts confirm."""
import os
import subprocess

import pytest

from harness import as_user, program_path
from harness.checks import only


def faults_of(uid, name, *args):
    """Runs a program as that user, and returns the page faults of it and all its children."""
    child = subprocess.Popen([*as_user(uid), program_path(name), *map(str, args)], stdout=subprocess.DEVNULL)
    _, child.returncode, usage = os.wait4(child.pid, 0)
    assert child.returncode == 0
    return usage.ru_minflt + usage.ru_majflt


def test_two_users_are_charged_what_they_caused_short_lived_children_included(daemon, scratch):
    forks = faults_of(42071, "churn", "forks", 200, 0, 600)
    alone = faults_of(42072, "steps", *["touch=10000"] * 6)
    assert forks > 200 * 600 and alone > 60_000
    daemon.wait_for_rollup()

    answer = daemon.cpc("report", "--unit", "page-faults")
    assert (answer["unit"], answer["coverage"]) == ("page-faults", 1)
    assert only(answer["rows"], uid=42071)["charged"] == pytest.approx(forks, rel=0.01)
    assert only(answer["rows"], uid=42072)["charged"] == pytest.approx(alone, rel=0.01)

    shares = scratch / "shares.toml"
    shares.write_text('[[account]]\nname = "forks"\nshares = 3\nusers = [42071]\n'
                      '[[account]]\nname = "alone"\nshares = 1\nusers = [42072]\ncgroups = ["/absent"]\n')
    first, second, *_ = daemon.rows("report", "--unit", "page-faults", "--shares", shares)
    assert [first["charged"], second["charged"]] == pytest.approx([forks, alone], rel=0.01)
    assert first["used"] / second["used"] == pytest.approx(forks / alone, rel=0.01)
    assert first["factor"] == pytest.approx(2 ** (-first["used"] / 0.75))


def test_the_default_unit_is_the_best_that_the_daemon_counts(daemon, events_flag):
    daemon.wait_for_rollup()
    answer = daemon.cpc("report")
    assert answer["unit"] == ("tsc" if "tsc" in events_flag else "cpu-time")
    assert answer["total"]["charged"] > 0
