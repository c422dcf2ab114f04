"""Throttling by cpu.max, against the cgroup's own cpu.stat."""
import pytest

from harness.causes import parts_of_wait

ROOT = "/sys/fs/cgroup"


def throttled_ns(guest):
    stat = dict(line.split() for line in guest.read(f"{ROOT}/limited/cpu.stat").splitlines())
    return 1000 * int(stat["throttled_usec"])


@pytest.fixture
def limited(guest):
    guest.sh(f"cd {ROOT}; echo +cpu >cgroup.subtree_control; mkdir limited; "
             "echo +cpu >limited/cgroup.subtree_control; mkdir limited/inner; "
             "echo 20000 100000 >limited/cpu.max")
    yield
    guest.sh(f"cd {ROOT}; rmdir limited/inner limited")


def run_limited(guest, mode, beside="true"):
    enter = f"echo $$ >{ROOT}/limited/inner/cgroup.procs"
    guest.sh(f"{beside} & sh -c '{enter}; exec contend api {mode} 3000'; wait")


def test_a_cgroup_alone_under_its_limit_blames_nobody(guest, start_daemon, limited):
    daemon = start_daemon("--events=cycles", interval="1h")
    run_limited(guest, "spin")
    answer = daemon.cpc("why", "--cgroup", "/limited")
    parts = parts_of_wait(answer)
    assert parts["throttled"] == pytest.approx(throttled_ns(guest), 0.05)
    assert parts["throttled"] > max(2e9, 0.98 * answer["wait_ns"])
    assert "throttled by its CPU limit" in answer["summary"]


def test_a_neighbour_is_not_blamed_for_running_while_the_cgroup_is_throttled(guest, start_daemon, limited):
    daemon = start_daemon("--events=cycles", interval="1h")
    run_limited(guest, "spin", beside="contend hog spin 3000")
    answer = daemon.cpc("why", "--cgroup", "/limited")
    parts = parts_of_wait(answer)
    assert parts["throttled"] == pytest.approx(throttled_ns(guest), 0.05)
    assert parts["hog"] == pytest.approx(answer["wait_ns"] - throttled_ns(guest), 0.15)


def test_each_thread_of_a_throttled_cgroup_has_waited_for_the_whole_throttle(guest, start_daemon, limited):
    daemon = start_daemon("--events=cycles", interval="1h")
    run_limited(guest, "threads")
    parts = parts_of_wait(daemon.cpc("why", "--cgroup", "/limited"))
    assert parts["throttled"] == pytest.approx(4 * throttled_ns(guest), 0.1)
    assert parts["own"] > 1e9
