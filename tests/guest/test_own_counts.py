"""An ordinary user's thread reads its own totals from the installed service, where perf is refused."""
import errno

import pytest

from harness import as_user, wait_until
from harness.checks import only
from harness.guest import GUEST_TIMEOUT
from harness.guest_daemon import GuestClient
from harness.own_counts import GuestOwnCounts

MACHINE = {"systemd": True}
LENGTH = 100_000_000


@pytest.fixture(scope="module")
def service(guest):
    guest.output("systemctl", "start", "cpcd.service")
    yield GuestClient(guest)
    guest.output("systemctl", "stop", "cpcd.service", "cpcd.socket")


@pytest.fixture
def own(service):
    # Under a real-time policy nothing but the timer interrupts a loop.
    with GuestOwnCounts(service, ["chrt", "--rr", "1", *as_user(42062)]) as process:
        yield process


def wait_for_page(own):
    wait_until(lambda: own.do("read")["mapped"], "a page", GUEST_TIMEOUT)


def test_a_loop_gains_its_instructions(own):
    own.do("open", "instructions,cycles")
    for gain in own.do("loop", LENGTH)["gained"].values():
        assert LENGTH <= gain <= LENGTH * 1.001 + 200_000


def test_time_comes_from_a_page_with_no_system_call(service, own):
    def in_interrupts():
        return only(service.rows("processes", "--pid", own.own_pid))["counts"]["interrupt-time"]

    own.do("open", "cpu-time")
    wait_for_page(own)
    before = in_interrupts()
    gained = own.do("loop", LENGTH)["gained"]["cpu-time"]
    assert LENGTH <= gained <= LENGTH * 1.001 + in_interrupts() - before
    assert own.do("sealed", 5_000_000)["gained"]["cpu-time"] >= 5_000_000


def test_the_totals_go_on_through_a_restart_but_not_a_stop(guest, own):
    own.do("open", "cpu-time")
    wait_for_page(own)
    before = own.total("cpu-time")
    guest.output("systemctl", "kill", "--signal=KILL", "cpcd.service")
    own.do("spin", LENGTH)
    guest.output("systemctl", "start", "cpcd.service")
    wait_for_page(own)
    assert own.total("cpu-time") - before == pytest.approx(LENGTH, 0.05)

    guest.sh("systemctl stop cpcd.service && systemctl start cpcd.service")
    assert own.error("read") == errno.ESTALE
