"""The daemon's settings and both kinds of TOML file: what is refused, and with which words."""
import subprocess

import pytest

from harness import BUILD, TIMEOUT, run_cpc
from scenario.machine import Machine


def refusal_of_daemon(scratch, *flags):
    done = subprocess.run([BUILD / "tests/scenario/scripted-cpcd", "--socket", scratch / "socket",
                           "--state-dir", scratch / "state", *flags],
                          stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=TIMEOUT)
    assert done.returncode == 2 and not (scratch / "state").exists(), done.stderr
    return done.stderr


@pytest.mark.parametrize("key, value, advice", [
    ("keep-days", "400", 'Write "400d" for 400 days'), ("keep-hours", "48", 'Write "48h"'),
    ("keep-minutes", "90", 'Write "90min"'), ("keep-intervals", "600", "has no unit. The units are"),
    ("keep-days", '"6M"', "minutes or months"), ("keep-days", '"6m"', "minutes, not months"),
    ("keep-days", '"30d"', 'Set keep-days to "35d" or more, or keep-hours to "30d" or less'),
    ("keep-hours", '"30min"', 'or keep-intervals and keep-minutes to "30min" or less'),
    ("keep-intervals", '"2d"', 'Set keep-minutes to "2d" or more'),
])
def test_an_age_that_would_lose_history_is_refused(scratch, key, value, advice):
    assert advice in refusal_of_daemon(scratch, f"--{key}", value.strip('"'))
    (scratch / "cpcd.toml").write_text(f"\n{key} = {value}\n")
    said = refusal_of_daemon(scratch, "--config", scratch / "cpcd.toml")
    assert advice in said and "cpcd.toml:2" in said


def test_equal_tiers_and_any_letter_case_are_taken(scratch):
    (scratch / "cpcd.toml").write_text('keep-days = "30D"\nlog-level = "INFO"\nmax-threads = "Auto"\n')
    with Machine("--config", scratch / "cpcd.toml", "--keep-hours=720h", "--max-disk=10Gi") as machine:
        assert machine.cpc("status")["max_disk_bytes"] == 10 << 30


@pytest.mark.parametrize("text, cause", [
    ("\na" + ".a" * 100_000 + " = 1", "bad.toml:2: cannot read it as TOML: a key has more than 16 parts"),
    (None, '"/dev/zero": it is larger than the limit of 4 MiB')], ids=["dots", "endless"])
def test_both_files_have_limits(scratch, text, cause):
    path = scratch / "bad.toml" if text else "/dev/zero"
    if text:
        path.write_text(text)
    assert cause in refusal_of_daemon(scratch, "--config", path)
    done = run_cpc("report", "--shares", path, socket=scratch / "absent")
    assert done.returncode == 1 and cause in done.stderr
