"""What the tests of `cpc report` share."""
import json
import os

import pytest

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="seeing everybody's work takes root")


def shares_file(machine, *accounts, half_life=None):
    lines = [f'half-life = "{half_life}"'] if half_life else []
    for account in accounts:
        lines.append("[[account]]")
        lines += [f"{key} = {json.dumps(value)}" for key, value in {"shares": 1, **account}.items() if value]
    path = machine.directory / "shares.toml"
    path.write_text("\n".join(lines))
    return path


def work(machine, uid, cycles, name=b"work", cgroup=b"/", **more):
    machine.run(machine.spawn(uid, name, uid=uid, cgroup=cgroup), cpu_time=1000, cycles=cycles, **more)
