"""Tasks that come and go as fast as the kernel allows, and the books meanwhile."""
import os
import subprocess
import time

import pytest

from harness import TIMEOUT, Daemon, Program, run_program, wait_until, program_path
from harness.checks import assert_balanced, only, total
from harness.machine import HAS_TSC

THREADS = 200_000
LONG_TIMEOUT = 10 * TIMEOUT
PERF_NAMES = {"cpu-time": "cpu-clock", "context-switches": "context-switches", "page-faults": "page-faults",
              **({"tsc": "msr/tsc/"} if HAS_TSC else {})}


class PerfStat:
    """`perf stat -a`, which counts between "enable" and "disable"."""

    def __init__(self):
        control, self._control = os.pipe()
        self._ack, ack = os.pipe()
        self._process = subprocess.Popen(
            ["perf", "stat", "-a", "-x,", "-D", "-1", f"--control=fd:{control},{ack}",
             "-e", ",".join(PERF_NAMES.values()), "cat"],
            stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True, pass_fds=[control, ack],
            env={**os.environ, "LC_ALL": "C"})
        os.close(control)
        os.close(ack)
        self.tell("ping")

    def tell(self, command):
        os.write(self._control, f"{command}\n".encode())
        assert os.read(self._ack, 16).startswith(b"ack")

    def finish(self):
        _, output = self._process.communicate(timeout=TIMEOUT)
        os.close(self._control)
        os.close(self._ack)
        lines = (line.split(",") for line in output.splitlines() if "," in line)
        values = {fields[2]: float(fields[0]) * (1e6 if fields[1] == "msec" else 1) for fields in lines}
        return {event: values[name] for event, name in PERF_NAMES.items()}


def machine_totals(connection):
    answer = connection.call("GetTotals", by="core")["answer"]
    return {event["name"]: sum(row["counts"][i] + row["idle"][i] for row in answer["rows"])
            for i, event in enumerate(answer["events"])}


@pytest.fixture(scope="module")
def storm(events_flag):
    """A daemon with the default interval and table that has seen the threads, and perf's view of that."""
    with Daemon(events_flag, interval=None) as daemon, daemon.connect() as connection:
        perf = PerfStat()

        def around(command):
            before = machine_totals(connection)
            perf.tell(command)
            return before, machine_totals(connection)

        try:
            start = around("enable")
            pid = run_program("churn", "threads", THREADS, timeout=LONG_TIMEOUT)["pid"]
            ended = time.time_ns()
            wait_until(lambda: (connection.call("GetStatus")["status"].get("last_rollup_ns") or 0) > ended,
                       "a rollup")
            end = around("disable")
        finally:
            counted = perf.finish()
        yield {"daemon": daemon, "pid": pid, "start": start, "end": end, "perf": counted}


def test_200000_threads_give_200000_exit_records(storm):
    daemon, pid = storm["daemon"], storm["pid"]
    process = only(daemon.rows("processes", "--exited", "--pid", pid), name="churn")
    rows = daemon.rows("threads", "--exited", "--pid", pid, "--name", "churn", timeout=LONG_TIMEOUT)
    assert sum(row["tid"] != pid for row in rows) == THREADS
    assert process["threads"] == len(rows) == THREADS + 1
    assert all(row["exited"] and row["counts"]["cpu-time"] > 0 for row in rows)
    assert process["counts"] == {event: total(rows, event) for event in process["counts"]}


def test_the_books_balance_under_that_load(storm):
    books = storm["daemon"].cpc("status")["books"]
    assert_balanced(books)
    assert books["context-switches"]["threads"] > THREADS
    # An unseen switch leaves time unattributed, but never a switch.
    assert books["context-switches"]["unattributed"] == 0


@pytest.mark.parametrize("event", PERF_NAMES)
def test_the_cores_agree_with_perf_stat(storm, event):
    # perf started between the two readings of `start`, and stopped between those of `end`.
    least = storm["end"][0][event] - storm["start"][1][event]
    most = storm["end"][1][event] - storm["start"][0][event]
    assert 0 < least * 0.995 <= storm["perf"][event] <= most * 1.005
    if event == "cpu-time":
        assert most < least * 1.1, "the readings were too slow for the comparison to mean much"


def test_5000_forks_give_cpc_run_5001_rows(daemon):
    answer, (report,) = daemon.cpc_run(program_path("churn"), "forks", 5000, timeout=LONG_TIMEOUT)
    assert len(answer["rows"]) == 5001
    assert only(answer["rows"], pid=report["pid"])["name"] == "churn"
    assert answer["counts"] == {event: total(answer["rows"], event) for event in answer["counts"]}


def test_processes_that_live_and_die_between_two_reads_are_charged_to_their_last_slice(start_daemon):
    daemon = start_daemon("--events=page-faults", interval="1h")
    report = run_program("churn", "forks", 2000, 1000, 100, timeout=LONG_TIMEOUT)
    rows = [row for row in daemon.rows("processes", "--exited", "--name", "churn")
            if row["pid"] != report["pid"]]
    assert len(rows) == 2000
    assert min(row["counts"]["page-faults"] for row in rows) >= 100
    assert total(rows, "page-faults") == pytest.approx(report["child_faults"], rel=0.02)
    assert total(rows, "cpu-time") >= 2000 * 1e6


def test_what_a_full_table_cannot_hold_is_summed_by_user_and_cgroup(start_daemon, new_cgroup):
    daemon = start_daemon("--events=page-faults", "--max-threads", 64)
    cgroup, name = new_cgroup()
    with Program("sleepers", 200) as sleepers:
        sleepers.read()
        run_program("steps", f"cgroup={cgroup}/cgroup.procs", "uid=4310", "thread=5000")
        daemon.wait_for_rollup()
        status = daemon.cpc("status")
    assert_balanced(status["books"])
    assert status["books"]["context-switches"]["unattributed"] == 0
    (row,) = daemon.rows("history", "--by", "user,cgroup", "--uid", 4310)
    # After an unseen switch only a thread's own record can tell which of the faults are its own.
    unknown = status["books"]["page-faults"]["unattributed"]
    assert unknown == 0 or status["unseen_switches"] > 0
    assert row["cgroup"] == name and 5000 - unknown <= row["counts"]["page-faults"] <= 5300
    assert any("max-threads" in warning for warning in status["warnings"])
    assert "max-threads" in daemon.log
