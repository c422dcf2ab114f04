"""Under the shipped unit, systemd holds the hook through a crash or a restart, but not a stop."""
import json

import pytest

from harness import as_user, wait_until
from harness.checks import assert_balanced, only
from harness.guest import GUEST_TIMEOUT
from harness.guest_daemon import GuestClient

MACHINE = {"systemd": True}
LENGTH = 100_000_000


def bpf_objects(guest):
    return set(guest.output("bpf_objects").split())


@pytest.fixture
def others_objects(guest):
    """systemd's own, and any that an earlier daemon has yet to lose."""
    return bpf_objects(guest)


@pytest.fixture
def service(guest, others_objects):
    guest.output("systemctl", "start", "cpcd.service")
    yield GuestClient(guest)
    guest.output("systemctl", "stop", "cpcd.service", "cpcd.socket")
    print(guest.output("journalctl", "--unit", "cpcd"))


def loop_as(uid):
    return " ".join([*as_user(uid), "loops", str(LENGTH)])


def assert_booked_once(service, uid, reports, origin_ns):
    service.guest.output("sleep", 21)
    since = ["--since", f"@{origin_ns // 10**9 + 1}"]
    threads = service.rows("history", "--by", "thread", "--uid", uid)
    for ids in map(json.loads, reports):
        assert only(threads, **ids)["counts"]["instructions"] == pytest.approx(LENGTH, 0.01)
    user = only(service.rows("history", "--by", "user"), uid=uid)
    assert user["counts"]["instructions"] == pytest.approx(len(reports) * LENGTH, 0.1)
    assert service.cpc("history", *since)["gaps"] == []
    assert service.cpc("cores")["period"]["start_ns"] == origin_ns
    assert_balanced(service.cpc("status")["books"])


def test_work_between_a_kill_and_the_restart_is_booked_once(guest, service):
    uid = 42041
    origin_ns = service.cpc("cores")["period"]["start_ns"]
    # One loop is on disk, one only in the daemon's memory, and one runs while there is no daemon.
    *reports, state = guest.sh(f"""
        {loop_as(uid)}; sleep 11
        {loop_as(uid)}; cpc threads >/dev/null
        kill -KILL $(systemctl show --value --property MainPID cpcd.service)
        {loop_as(uid)}
        systemctl show --value --property SubState cpcd.service""").splitlines()
    assert state == "auto-restart" and len(reports) == 3
    assert_booked_once(service, uid, reports, origin_ns)


def test_a_restart_leaves_no_gap_and_no_older_programs(guest, others_objects, service):
    def links():
        return {name for name in bpf_objects(guest) - others_objects if name.startswith("link-")}

    uid = 42042
    origin_ns = service.cpc("cores")["period"]["start_ns"]
    older = links()
    script = f"sleep 2; {loop_as(uid)}; systemctl restart cpcd.service; {loop_as(uid)}"
    reports = guest.sh(script).splitlines()
    assert_booked_once(service, uid, reports, origin_ns)
    assert len(links()) == len(older) > 0 and links().isdisjoint(older)


@pytest.mark.parametrize("units", [["cpcd.service", "cpcd.socket"], ["cpcd.service"]], ids=" ".join)
def test_a_stop_leaves_nothing_in_the_kernel(guest, others_objects, service, units):
    assert {name.split("-")[0] for name in bpf_objects(guest) - others_objects} == {"map", "link"}
    assert int(guest.output("systemctl", "show", "--value", "--property", "NFileDescriptorStore", "cpcd")) > 0
    guest.output("systemctl", "stop", *units)
    wait_until(lambda: bpf_objects(guest) <= others_objects, "the maps and links to go", GUEST_TIMEOUT)
