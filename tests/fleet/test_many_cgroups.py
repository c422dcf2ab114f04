"""Many more cgroups than the exporter names. It is too slow for the scenarios, which sanitizers repeat."""
import os

import pytest

from harness.metrics import page_of
from scenario.machine import Machine


@pytest.mark.skipif(os.geteuid() != 0, reason="exporting takes root or group cpc")
def test_live_cgroups_are_in_other_only_past_the_limit():
    with Machine() as machine:
        for tid in range(1, 16_501):
            machine.run(machine.spawn(tid, cgroup=b"/%d" % tid), cpu_time=1, cycles=2)
        machine.cut()
        every, capped = (page_of(machine, *flags).by("cpc_cgroup_cycles_total", "cgroup")
                         for flags in [["--limit", 20_000], []])
    assert every == {b"other": 0, **{b"/%d" % tid: 2 for tid in range(1, 16_501)}}
    assert (len(capped), capped[b"other"]) == (501, 32_000)
