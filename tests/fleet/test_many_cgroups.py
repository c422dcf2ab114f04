"""More cgroups than the daemon keeps apart. It is too slow for the scenarios, which sanitizers repeat."""
import os

import pytest

from harness.metrics import page_of
from scenario.machine import Machine


@pytest.mark.skipif(os.geteuid() != 0, reason="exporting takes root or group cpc")
def test_what_the_daemon_has_folded_is_in_other():
    with Machine() as machine:
        for tid in range(1, 16_501):
            machine.run(machine.spawn(tid, cgroup=b"/%d" % tid), cpu_time=1, cycles=2)
        machine.cut()
        every, capped = (page_of(machine, *flags).by("cpc_cgroup_cycles_total", "cgroup")
                         for flags in [["--limit", 20_000], []])
    assert every[b"other"] == 2 * (16_500 - 16_384) and sum(every.values()) == 33_000
    assert (len(capped), capped[b"other"]) == (501, 32_000)
