"""A thread reads its own totals through the library: from a page, or by asking."""
import errno
import os
from pathlib import Path

import pytest

from harness import Program, as_user, wait_until
from harness.checks import FAULT_SLACK, assert_faults, only
from harness.machine import HAS_TSC
from harness.own_counts import OwnCounts

USER = 42061
CLOCKS = "cpu-time,tsc" if HAS_TSC else "cpu-time"
SPIN_NS = 20_000_000
CLOCK_SOURCE = Path("/sys/devices/system/clocksource/clocksource0/current_clocksource").read_text().strip()
needs_tsc = pytest.mark.skipif(not HAS_TSC, reason="this machine has no tsc event")


def wait_for_page(own):
    return wait_until(lambda: (answer := own.do("read"))["mapped"] and answer, "a page")


def assert_spin_is_counted(own, before=None):
    """No less than the kernel's thread clock gains, and no more than the time that passes."""
    before = before or own.do("read")
    own.do("spin", SPIN_NS)
    after = own.do("read")
    gain = after["totals"]["cpu-time"] - before["totals"]["cpu-time"]
    assert 0.95 * SPIN_NS < gain <= after["time_ns"] - before["time_ns"]
    return after


def assert_total_is_listed(daemon, own):
    first = wait_for_page(own)["totals"]
    listed = only(daemon.rows("threads", "--pid", own.pid))["counts"]
    second = own.do("read")["totals"]
    for event, total in first.items():
        assert total * 0.999 <= listed[event] <= second[event] * 1.001


def test_a_thread_is_told_its_page_faults_since_birth(daemon):
    with OwnCounts(daemon) as own:
        assert own.do("open", "page-faults,cpu-time")["from_birth"]
        before = own.total("page-faults")
        own.do("touch", 5000)
        after = own.total("page-faults")
        assert 5000 <= after - before <= 5000 + FAULT_SLACK
        assert_faults(only(daemon.rows("threads", "--pid", own.pid)), after, slack=5)


@pytest.mark.skipif(CLOCK_SOURCE not in ("tsc", "arch_sys_counter"), reason="the clock may be a system call")
def test_the_clocks_are_read_with_no_system_call(daemon):
    with OwnCounts(daemon, ["chrt", "--fifo", "1", *as_user(USER)]) as own:
        own.do("open", CLOCKS)
        assert own.do("sealed", 3 * SPIN_NS)["gained"]["cpu-time"] >= 3 * SPIN_NS


def test_samples_keep_rising_and_agree_with_perf_under_preemption(daemon):
    with OwnCounts(daemon) as own:
        own.do("open", CLOCKS)
        wait_for_page(own)
        race = own.do("race", 10_000_000)
    assert race["backwards"] == 0, race
    # Some kernels do not show the hook every switch. The thread then has to ask.
    assert race["unmapped"] < race["switches"] / 4, race
    assert race["switches"] > 10, race
    assert race["clock_error_ns"] < 2000, race
    # A private event stops for each switch, so it has less.
    share = 0.01 + race["switches"] * 50_000 / race["perf"]["cpu-time"]
    for event, gain in race["gained"].items():
        assert gain == pytest.approx(race["perf"][event], share), race


def test_a_signal_handler_may_sample_during_a_sample(daemon):
    with OwnCounts(daemon) as own:
        own.do("open", "cpu-time")
        wait_for_page(own)
        result = own.do("signals", 3_000_000)
    assert result["handled"] > 20
    assert result["wrong"] == 0


def pages_of(pid):
    return Path(f"/proc/{pid}/maps").read_text().count("bpf-map")


@pytest.mark.parametrize("count, at_once, most_pages", [(400, 4, 1), (150, 150, 3)])
def test_threads_share_pages_and_leave_their_entries_to_others(daemon, count, at_once, most_pages):
    with OwnCounts(daemon, as_user(USER)) as own:
        own.do("open", "cpu-time")
        wait_for_page(own)
        result = own.do("threads", count, at_once)
        assert result.pop("unmapped") < count / 10
        assert result == {"from_birth": count, "too_little": 0, "too_much": 0}
        assert pages_of(own.pid) == most_pages


def test_a_child_gets_an_error_from_its_parents_object_and_makes_its_own(daemon):
    with OwnCounts(daemon) as own:
        own.do("open", "cpu-time")
        own.do("spin", 10 * SPIN_NS)
        assert own.error("fork") == errno.ESTALE
        assert 0 < own.read()["totals"]["cpu-time"] < 10 * SPIN_NS
        assert pages_of(own.read()["pid"]) == 0
        assert_spin_is_counted(own, wait_for_page(own))


def test_the_totals_go_on_through_an_exec(daemon):
    with OwnCounts(daemon) as own:
        own.do("open", CLOCKS)
        before = assert_spin_is_counted(own)
        own.do("exec")
        assert own.do("open", CLOCKS)["from_birth"]
        assert_spin_is_counted(own, before)
        assert_total_is_listed(daemon, own)


def test_the_totals_go_on_through_changes_of_cgroup_and_user(daemon, new_cgroup):
    cgroups = [new_cgroup()[0], new_cgroup()[0]]
    with OwnCounts(daemon) as own:
        own.do("open", CLOCKS)
        for cgroup in cgroups:
            before = assert_spin_is_counted(own)
            (cgroup / "cgroup.procs").write_text(str(own.pid))
            assert_spin_is_counted(own, before)
            assert_total_is_listed(daemon, own)
        before = own.do("read")
        own.do("uid", USER)
        assert_spin_is_counted(own, before)
        assert_total_is_listed(daemon, own)


def test_another_thread_is_read_until_it_exits(daemon):
    with OwnCounts(daemon) as own:
        with Program("steps", "pause", "touch=3000", "pause") as steps:
            steps.read()
            own.do("open", "page-faults", steps.pid)
            before = own.total("page-faults")
            steps.resume()
            steps.read()
            assert own.total("page-faults") - before == pytest.approx(3000, abs=FAULT_SLACK)
        wait_until(lambda: own.error("read") == errno.ESRCH, "the thread's last switch")


@pytest.mark.parametrize("namespace", [["--pid"], ["--time", "--monotonic=5000"]])
def test_a_process_in_a_namespace_reads_its_own_thread(daemon, namespace):
    if "--time" in namespace and not os.path.exists("/proc/self/ns/time"):
        pytest.skip("this kernel has no time namespaces")
    with OwnCounts(daemon, ["unshare", "--fork", "--kill-child", *namespace]) as own:
        own.do("open", CLOCKS)
        assert_spin_is_counted(own)
        # A page's times are not those of a time namespace.
        assert own.do("read")["mapped"] is False if "--time" in namespace else wait_for_page(own)


def test_an_event_that_the_daemon_lacks_is_named(daemon):
    with OwnCounts(daemon) as own:
        answer = own.attempt("open", "cpu-time,page-faults:u")
    assert answer["error"] == errno.EOPNOTSUPP
    assert "page-faults:u" in answer["message"]


@pytest.mark.parametrize("event", ["page-faults", pytest.param("tsc", marks=needs_tsc)])
def test_a_pause_is_an_error_for_an_event_but_not_for_time(start_daemon, events_flag, event):
    daemon = start_daemon(events_flag)
    with OwnCounts(daemon) as paused, OwnCounts(daemon) as timed:
        paused.do("open", event)
        timed.do("open", "cpu-time")
        before = wait_for_page(timed)
        assert daemon.run_cpc("pause").returncode == 0
        assert paused.error("read") == errno.ENODATA
        assert_spin_is_counted(timed, before)
        wait_for_page(timed)
        assert daemon.run_cpc("resume").returncode == 0
        assert paused.error("read") == paused.error("read") == errno.ESTALE
        assert not paused.do("open", event)["from_birth"]
        assert paused.total(event) > 0


@pytest.mark.parametrize("end", ["kill", "stop"])
def test_a_page_is_not_trusted_once_its_daemon_is_gone(start_daemon, events_flag, end):
    daemon = start_daemon(events_flag)
    with OwnCounts(daemon) as own:
        own.do("open", CLOCKS)
        wait_for_page(own)
        getattr(daemon, end)()
        assert own.error("read") in (errno.ENOENT, errno.ECONNREFUSED)
        daemon.start()
        assert own.error("read") == own.error("read") == errno.ESTALE
        assert not own.do("open", CLOCKS)["from_birth"]
        assert_spin_is_counted(own, wait_for_page(own))


@pytest.mark.parametrize("end", ["kill", "stop"])
def test_with_pins_the_totals_outlast_a_restart(start_daemon, events_flag, private_bpffs, new_cgroup, end):
    folder, wrapper = private_bpffs
    daemon = start_daemon(events_flag, "--pin-dir", folder, wrapper=wrapper)
    cgroup, _ = new_cgroup()
    with OwnCounts(daemon) as clocks, OwnCounts(daemon) as faults:
        clocks.do("open", CLOCKS)
        faults.do("open", "page-faults")
        time_before, faults_before = wait_for_page(clocks), faults.total("page-faults")
        faults.do("touch", 1000)
        (cgroup / "cgroup.procs").write_text(str(faults.pid))
        faults.do("read")
        getattr(daemon, end)()
        assert clocks.error("read") in (errno.ENOENT, errno.ECONNREFUSED)
        clocks.do("spin", 5 * SPIN_NS)
        faults.do("touch", 3000)
        daemon.start()
        assert faults.total("page-faults") - faults_before == pytest.approx(4000, abs=2 * FAULT_SLACK)
        assert clocks.total("cpu-time") - time_before["totals"]["cpu-time"] > 0.95 * 5 * SPIN_NS
        assert_total_is_listed(daemon, clocks)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it takes two CPUs")
@pytest.mark.parametrize("event", ["cpu-time", "page-faults"])
def test_a_visit_to_an_excluded_cpu_is_an_error(start_daemon, event):
    daemon = start_daemon("--events=page-faults", f"--exclude-cpus={sorted(os.sched_getaffinity(0))[1]}")
    with OwnCounts(daemon) as own:
        assert own.error("open", event) == errno.ENODATA
        own.do("cpu", 0)
        own.do("open", event)
        own.do("cpu", 1)
        own.do("cpu", 0)
        assert own.error("read") == errno.ESTALE
        assert not own.do("open", "cpu-time")["from_birth"]
        assert_spin_is_counted(own, wait_for_page(own))
