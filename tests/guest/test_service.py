"""The installed units under systemd, with Debian's perf_event_paranoid=3."""
import pytest

from harness import as_user
from harness.checks import assert_balanced, only
from harness.guest_daemon import GuestClient

MACHINE = {"systemd": True}
UID = 42031
LENGTH = 100_000_000


def unit_property(guest, name):
    return guest.output("systemctl", "show", "--value", "--property", name, "cpcd.service").strip()


@pytest.fixture(scope="module")
def service(guest):
    assert guest.read("/proc/sys/kernel/perf_event_paranoid") == "3\n"
    done = guest.run("systemctl", "enable", "--now", "cpcd.service")
    assert done.returncode == 0, done.stderr + guest.output("journalctl", "--unit", "cpcd")
    yield GuestClient(guest)
    guest.output("systemctl", "disable", "--now", "cpcd.service", "cpcd.socket")


def assert_user_sees_own_cycles(service):
    answer, (ids,) = service.cpc_run("loops", LENGTH, wrapper=as_user(UID))
    counts = only(answer["rows"], **ids, uid=UID, cgroup="/system.slice/test-shell.service")["counts"]
    assert counts["cycles"] == pytest.approx(LENGTH, 0.01)
    assert counts["instructions"] == pytest.approx(LENGTH, 0.01)


def test_an_ordinary_user_sees_their_own_cycles_where_perf_is_refused(guest, service):
    assert guest.run(*as_user(UID), "perf", "stat", "-e", "cycles:u", "true").returncode != 0
    assert_user_sees_own_cycles(service)
    assert {row["uid"] for row in service.rows("threads", wrapper=as_user(UID))} == {UID}


def test_the_group_cpc_sees_that_the_daemon_is_not_root(guest, service):
    member = as_user(UID, groups=["cpc"])
    row = only(service.rows("processes", wrapper=member), pid=int(unit_property(guest, "MainPID")))
    assert row["uid"] == int(guest.output("id", "-u", "cpcd")) != 0
    assert row["cgroup"] == "/system.slice/cpcd.service"


def test_the_sandbox_lets_root_pause_and_resume(service):
    assert service.run_cpc("pause", wrapper=as_user(UID)).returncode == 1
    service.output("pause")
    only(service.cpc("status")["events"], name="cycles", state="paused")
    service.output("resume")
    assert_user_sees_own_cycles(service)


def test_the_watchdog_is_fed_and_the_books_balance(guest, service):
    assert unit_property(guest, "WatchdogUSec") == "1min"
    pid = unit_property(guest, "MainPID")
    guest.output("sleep", 70)
    assert unit_property(guest, "MainPID") == pid
    status = service.cpc("status")
    assert status["rollups"] >= 6
    assert_balanced(status["books"])


def test_a_killed_daemon_comes_back_with_its_history(guest, service):
    _, (ids,) = service.cpc_run("loops", LENGTH, wrapper=as_user(UID))
    guest.output("sleep", 21)
    pid = unit_property(guest, "MainPID")
    guest.sh(f"kill -KILL {pid}; sleep 1")

    rows = service.rows("history", "--by", "thread", "--pid", ids["pid"], wrapper=as_user(UID))
    assert only(rows, **ids)["counts"]["cycles"] == pytest.approx(LENGTH, 0.01)
    assert unit_property(guest, "MainPID") != pid
    assert_user_sees_own_cycles(service)
