"""`cpc events` and `cpc doctor` on a kernel that has a PMU, and Debian's perf_event_paranoid=3."""
import json

import pytest

from harness import as_user
from harness.checks import only
from harness.guest_daemon import GuestClient

PARANOID = "/proc/sys/kernel/perf_event_paranoid"
NOBODY = as_user(42030)
PERFMON = [*NOBODY, "--inh-caps=+bpf,+perfmon", "--ambient-caps=+bpf,+perfmon"]


@pytest.fixture
def client(guest):
    return GuestClient(guest)


@pytest.fixture
def set_paranoid(guest):
    assert guest.read(PARANOID) == "3\n"
    yield lambda level: guest.write(PARANOID, level)
    guest.write(PARANOID, 3)


def test_events_lists_what_the_pmu_counts_and_nothing_else(client):
    listed = {row["name"] for row in client.rows("events")}
    assert {"cycles", "instructions", "page-faults"} <= listed
    assert not listed & {"cache-misses", "cache-references", "branch-misses", "L1-dcache-loads", "tsc"}
    hidden = client.rows("events", "cache-misses", "--all")
    assert only(hidden, name="cache-misses", state="unavailable")["reason"]


def test_doctor_finds_the_pmu(client):
    answer = client.cpc("doctor")
    assert answer["ok"]
    for check in ("kernel", "btf", "capabilities", "paranoid", "system-calls", "pmu"):
        only(answer["rows"], check=check, status="ok")


@pytest.mark.parametrize("level, wrapper, failures", [
    (3, PERFMON, {"paranoid"}),
    (2, PERFMON, set()),
    (2, NOBODY, {"capabilities"}),
    (3, NOBODY, {"capabilities", "paranoid"}),
])
def test_doctor_tells_paranoia_from_a_missing_capability(client, set_paranoid, level, wrapper, failures):
    set_paranoid(level)
    done = client.run_cpc("doctor", format="json", wrapper=wrapper)
    failed = [row for row in json.loads(done.stdout)["rows"] if row["status"] == "failed"]
    assert {row["check"] for row in failed} == failures
    assert all(row["remedy"] for row in failed)
    assert done.returncode == bool(failures)


def test_the_daemon_agrees_with_doctor_about_the_paranoid_level(guest, set_paranoid, start_daemon):
    directory = guest.new_directory()
    done = guest.run("timeout", "20", *PERFMON, "cpcd", "--socket", f"{directory}/socket",
                     "--state-dir", f"{directory}/state")
    assert done.returncode == 1
    assert "CAP_SYS_ADMIN" in done.stderr

    set_paranoid(2)
    # The first thread pays for faulting in the C library, and the last for freeing the process's memory.
    answer, (_, ids, _) = start_daemon(wrapper=PERFMON).cpc_run("loops", 10, 50_000_000, 10)
    assert only(answer["rows"], **ids)["counts"]["cycles"] == pytest.approx(50_000_000, 0.01)
