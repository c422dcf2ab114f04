"""The commands of docs/backup.md, on a scripted daemon's folder."""
import os
import re
import stat
import subprocess

import pytest

from harness import SOURCE
from scenario.machine import SECOND
from scenario.reports import needs_root, work

pytestmark = needs_root


def follow(section, machine, backups):
    """Runs the section's commands. The test's daemon and user stand in for the service and for cpcd."""
    text = (SOURCE / "docs/backup.md").read_text().split(f"## {section}\n")[1].split("\n## ")[0]
    for command in re.findall(r"(?m)^    sudo (.*)", text):
        if command.startswith("systemctl "):
            {"stop": machine.kill, "start": machine.start}[command.split()[1]]()
            continue
        for documented, here in [("/var/lib/cpc", machine.state_dir), ("/var/backups", backups),
                                 ("-o cpcd -g cpcd", f"-o {os.getuid()} -g {os.getgid()}")]:
            command = command.replace(documented, str(here))
        assert "/var/" not in command
        subprocess.run(command, shell=True, check=True, umask=0o022)


@pytest.mark.parametrize("earlier_backup", [False, True])
def test_a_backup_is_private_and_restores_the_history_of_its_time(machine, scratch, earlier_backup):
    if earlier_backup:
        (scratch / "cpc.db").write_text("an earlier backup")
        (scratch / "cpc.db").chmod(0o644)
    work(machine, 4201, 100)
    machine.cut()
    follow("Back up", machine, scratch)
    assert {path.name: stat.S_IMODE(path.stat().st_mode) for path in scratch.iterdir()} == {"cpc.db": 0o600}

    work(machine, 4202, 20)
    machine.cut(60)
    # The daemon is killed, so the later rollup stays in the log.
    follow("Restore", machine, scratch)
    work(machine, 4203, 3)
    machine.cut()
    assert machine.totals("uid", "history", "--by", "user") == {4201: 100, 4203: 3}
    assert machine.cpc("report")["total"]["missing_ns"] == 60 * SECOND
    assert machine.cpc("status")["warnings"] == []
