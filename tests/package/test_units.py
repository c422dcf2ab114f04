"""The installed units, as systemd's own tools judge them."""
import re
import subprocess

import pytest

from package.main_job import output_of

# With the most exposure that each may have.
SERVICES = {"cpc-govern.service": 3, "cpc-kubernetes.service": 2, "cpc-metrics.service": 2,
            "cpc-ship.service": 2, "cpcd.service": 3}


def test_systemd_finds_no_fault_in_the_units(prefix):
    units = sorted((prefix / "lib/systemd/system").iterdir())
    assert [unit.name for unit in units] == [*SERVICES, "cpcd.socket"]
    # It only warns of an unknown key or a wrong value, so silence is the test.
    done = subprocess.run(["systemd-analyze", "verify", *units], capture_output=True, text=True,
                          env={"MANPATH": prefix / "share/man", "PATH": "/usr/bin:/bin"})
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


@pytest.mark.parametrize("unit", SERVICES)
def test_each_service_is_no_more_exposed_than_its_bound(prefix, unit):
    report = output_of("systemd-analyze", "security", "--offline=true", prefix / "lib/systemd/system" / unit)
    assert float(re.search(rf"Overall exposure level for {unit}: ([\d.]+)", report)[1]) <= SERVICES[unit]


def test_the_daemons_user_is_not_in_the_readers_group(prefix, scratch, needs_root):
    (scratch / "etc").mkdir()
    output_of("systemd-sysusers", f"--root={scratch}", prefix / "lib/sysusers.d/cpc.conf")
    groups = {name: (gid, members) for name, _, gid, members in
              (line.split(":") for line in (scratch / "etc/group").read_text().splitlines())}
    name, _, _, gid, *_ = (scratch / "etc/passwd").read_text().splitlines()[0].split(":")
    assert (name, gid) == ("cpcd", groups["cpcd"][0])
    assert groups["cpc"][0] != gid and groups["cpc"][1] == ""
    assert "\nUser=cpcd\nGroup=cpcd\n" in (prefix / "lib/systemd/system/cpcd.service").read_text()
