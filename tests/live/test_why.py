"""Who is blamed for a wait, against the CPU time that the kernel says the culprits had."""
import contextlib
import json
import os
import signal
import subprocess
import time

import pytest

from harness import Program, as_user, program_path
from harness.causes import parts_of_wait, percents_of_wait
from harness.checks import only

CPUS = sorted(os.sched_getaffinity(0))
LENGTH_MS = 4000
needs_two_cpus = pytest.mark.skipif(len(CPUS) < 2, reason="this takes two CPUs")


def on_cpu(index, nice=-15):
    """By default well ahead of whatever else the machine is doing."""
    return ["taskset", "-c", CPUS[index], "nice", "-n", nice - os.getpriority(os.PRIO_PROCESS, 0)]


class Contenders(contextlib.ExitStack):
    def __init__(self):
        super().__init__()
        self.programs, self.pids = {}, {}

    def add(self, name, mode, wrapper, length_ms=LENGTH_MS):
        self.programs[name] = self.enter_context(Program("contend", name, mode, length_ms, wrapper=wrapper))
        self.pids[name] = self.programs[name].read()["pid"]

    def start(self):
        for program in self.programs.values():
            program.resume()

    def finish(self):
        reports = {name: program.read() for name, program in self.programs.items()}
        for program in self.programs.values():
            program.finish()
        return reports


@pytest.fixture
def contenders():
    with Contenders() as running:
        yield running


def assert_blamed(answer, **expected):
    percents = percents_of_wait(answer)
    assert {name: percents[name] for name in expected} == pytest.approx(expected, abs=5), percents


@needs_two_cpus
@pytest.mark.parametrize("victim, culprit", [("spin", "spin"), ("tick", "spin"), ("spin", "forks")])
def test_hogs_are_blamed_as_they_held_the_cpu(start_daemon, contenders, victim, culprit):
    daemon = start_daemon(interval="1s")
    contenders.add("big", culprit, on_cpu(0))
    contenders.add("small", "spin", on_cpu(0, nice=-10))
    contenders.add("elsewhere", "spin", on_cpu(1, nice=0))
    # Under the ordinary policy a thread that wakes may take the CPU at once, and so hardly wait.
    contenders.add("victim", victim, [*on_cpu(0, nice=-10), "chrt", "--batch", 0])
    contenders.start()
    time.sleep(LENGTH_MS * 0.8 / 1000)
    live = daemon.cpc("why", "--pid", contenders.pids["victim"])
    reports = contenders.finish()
    big = 100 * reports["big"]["cpu_ns"] / (reports["big"]["cpu_ns"] + reports["small"]["cpu_ns"])
    if culprit == "spin":
        assert big == pytest.approx(75, abs=3)
    assert_blamed(live, big=big, small=100 - big)
    daemon.restart()
    for words in ["--pid", contenders.pids["victim"]], ["--name", "victim"]:
        past = daemon.cpc("why", *words)
        assert_blamed(past, big=big, small=100 - big)
        assert parts_of_wait(past)["elsewhere"] == 0
        assert past["wait_ns"] == pytest.approx(reports["victim"]["wait_ns"], 0.02)
        assert past["summary"].startswith("victim was ready to run for") and "behind big" in past["summary"]
    assert only(daemon.rows("why"), command="victim")["neighbour"].startswith("big")


def test_threads_are_their_processs_own_and_its_twin_is_a_neighbour(daemon, contenders):
    with Contenders() as twins:
        contenders.add("twin", "threads", on_cpu(0), 2000)
        twins.add("twin", "threads", on_cpu(0), 2000)
        contenders.start(), twins.start()
        contenders.finish(), twins.finish()
    assert_blamed(daemon.cpc("why", "--pid", contenders.pids["twin"]), own=300 / 7, twin=400 / 7)
    assert_blamed(daemon.cpc("why", "--name", "twin"), own=100)


def test_waits_of_microseconds_behind_the_processs_own_threads_are_explained(start_daemon):
    daemon = start_daemon(interval="1h")
    with Program("relay", 2, 200_000, wrapper=on_cpu(-1, nice=-20)) as relay:
        relay.resume()
        relay.read()
        percents = percents_of_wait(daemon.cpc("why", "--pid", relay.pid))
    assert percents["own"] > 10 * percents["unknown"], percents


@needs_two_cpus
def test_a_wait_that_ends_on_another_cpu_is_blamed_on_who_held_the_first(daemon, contenders):
    contenders.add("victim", "spin", on_cpu(0, nice=0), 1500)
    contenders.add("blocker", "spin", [*on_cpu(0), "chrt", "--fifo", 1], 700)
    contenders.add("elsewhere", "spin", on_cpu(1, nice=19), 1500)
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {CPUS[1]})
    try:
        contenders.start()
        time.sleep(0.4)
        os.sched_setaffinity(contenders.pids["victim"], {CPUS[1]})
    finally:
        os.sched_setaffinity(0, before)
    contenders.finish()
    parts = parts_of_wait(daemon.cpc("why", "--pid", contenders.pids["victim"]))
    assert parts["blocker"] > 0.3e9 and parts["elsewhere"] < 0.1e9


def test_one_stall_is_the_longest_wait_and_not_the_99th_percentile(daemon, contenders):
    contenders.add("victim", "tick", on_cpu(0), 1500)
    contenders.start()
    time.sleep(0.5)
    with Contenders() as stall:
        stall.add("stall", "spin", [*on_cpu(0), "chrt", "--fifo", 1], 100)
        stall.start()
        stall.finish()
    contenders.finish()
    answer = daemon.cpc("why", "--name", "victim")
    assert 95e6 < answer["longest_ns"] <= answer["wait_ns"] and answer["p99_ns"] < 20e6
    assert parts_of_wait(answer)["stall"] > 95e6


def test_a_command_is_explained_and_keeps_its_status(daemon, contenders, scratch):
    contenders.add("hog", "spin", on_cpu(0), 60_000)
    contenders.start()
    job = f"{program_path('contend')} job spin 1500"
    done = daemon.run_cpc("why", "--output", scratch / "why.json", "--", *on_cpu(0), "sh", "-c",
                          f"{job} & {job}; wait; exit 7", stdin=subprocess.DEVNULL)
    os.kill(contenders.pids["hog"], signal.SIGKILL)
    assert done.returncode == 7, done.stderr
    assert_blamed(json.loads((scratch / "why.json").read_text()), hog=50, own=50)


def test_another_users_work_has_no_name(daemon, contenders):
    contenders.add("victim", "spin", [*on_cpu(0), *as_user(4201)], 1500)
    contenders.add("mine", "spin", [*on_cpu(0), *as_user(4201)], 1500)
    contenders.add("secret", "spin", [*on_cpu(0), *as_user(4202)], 1500)
    contenders.start()
    contenders.finish()
    answer = daemon.cpc("why", "--name", "victim", wrapper=as_user(4201))
    assert_blamed(answer, **{"mine": 50, "another user": 50})
    assert "secret" not in str(answer) + str(daemon.cpc("why", wrapper=as_user(4201)))


def test_a_culprit_is_named_after_its_cgroup_has_gone_amid_more_waiters_than_the_hook_has_room_for(
        start_daemon, contenders, new_cgroup):
    daemon = start_daemon(interval="1h")
    directory, name = new_cgroup()
    contenders.add("victim", "spin", on_cpu(0, nice=0), 8000)
    contenders.add("hog", "spin", on_cpu(0, nice=0), 8000)
    (directory / "cgroup.procs").write_text(str(contenders.pids["hog"]))
    contenders.start()
    with Program("churn", "forks", 25_000, wrapper=on_cpu(-1, nice=0)) as churn:
        churn.read(300)
    contenders.finish()
    directory.rmdir()
    daemon.restart()
    percents = percents_of_wait(daemon.cpc("why", "--name", "victim", "--by", "cgroup"), "cgroup")
    assert percents[name] > 40 and percents["unknown"] < 10
