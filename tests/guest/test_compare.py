"""Gates on counts of instructions, for loops of known length."""
import json

import pytest

from harness.checks import only

LOOP = 20_000_000
AS_USER = ["setpriv", "--reuid=1000", "--regid=1000", "--clear-groups"]


@pytest.mark.parametrize("length, status", [(LOOP, 0), (LOOP + LOOP // 200, 3)])
def test_half_a_percent_more_fails_a_gate_of_a_fifth(guest, length, status):
    done = guest.run("cpc", "compare", "--json", "--repeat", 5, "--fail-above", "0.2%", f"loops {LOOP}",
                     f"loops {length}")
    assert done.returncode == status, done
    row = json.loads(done.stdout)["rows"][0]
    assert row["event"] == "instructions:u"
    assert row["b_median"] - row["a_median"] == pytest.approx(length - LOOP, abs=5000)


def test_an_ordinary_user_counts_user_mode_under_that_name(guest):
    before = guest.read("/proc/sys/kernel/perf_event_paranoid")
    guest.write("/proc/sys/kernel/perf_event_paranoid", "2")
    try:
        text = guest.output(*AS_USER, "cpc", "run", "--json", "--event", "instructions", "--",
                            "loops", LOOP, LOOP)
    finally:
        guest.write("/proc/sys/kernel/perf_event_paranoid", before)
    counts = only(json.loads(text.splitlines()[-1])["rows"], name="loops")["counts"]
    assert "instructions" not in counts and 2 * LOOP <= counts["instructions:u"] < 2 * LOOP + 500_000
