"""With pins, the kernel counts on while the daemon is dead, and the next one books everything once."""
import contextlib
import json
import random
import shutil
import sqlite3
import subprocess
import time

import pytest

from harness import CPCD, TIMEOUT, Program, as_user, run_program, wait_until, program_path
from harness.checks import assert_balanced, only, total

USER = 4301
BPFTOOL = "/usr/sbin/bpftool"


def stored(daemon, query):
    with contextlib.closing(sqlite3.connect(daemon.database)) as database:
        return database.execute(query).fetchone()[0]


def assert_stored_books_balance(daemon):
    until = daemon.cpc("status")["last_rollup_ns"]
    period = ["--until", f"@{until // 10**9}.{until % 10**9:09}"]
    users = daemon.cpc("history", "--by", "user", *period)
    cores = daemon.rows("history", "--by", "core", *period)
    for event in ["cpu-time", "context-switches", "page-faults"]:
        assert total(users["rows"], event) + users["unattributed"][event] == total(cores, event) > 0


def test_a_hundred_kills_under_churn_lose_and_double_nothing(pinned, scratch):
    daemon = pinned("--interval", "50ms")
    chance = random.Random(4)
    # Batches of short processes, until the file goes. The shell counts them, and perf their faults.
    (scratch / "go").touch()
    script = 'n=0; while [ -e "$1" ]; do "$2" forks 40 200 50 >/dev/null; n=$((n+1)); done; echo $n'
    command = [*as_user(USER), "sh", "-c", script, "sh", scratch / "go", program_path("churn")]
    perf = ["perf", "stat", "-x,", "-e", "page-faults", "-o", scratch / "perf"]
    with subprocess.Popen(list(map(str, perf + command)), stdout=subprocess.PIPE) as load:
        try:
            for turn in range(100):
                daemon.kill()
                # Some die while they start.
                serves = chance.random() < 0.7
                daemon.start(wait=serves)
                # On a busy machine none would live to store its backlog, which would outgrow the table.
                if serves and turn % 4 == 0:
                    daemon.wait_for_rollup()
                time.sleep(chance.uniform(0, 0.12 if serves else 0.4))
        finally:
            (scratch / "go").unlink()
        batches = int(load.communicate(timeout=TIMEOUT)[0])
    daemon.kill()
    daemon.start()
    daemon.wait_for_rollup()

    expected = int((scratch / "perf").read_text().splitlines()[-1].split(",")[0])
    (row,) = daemon.rows("history", "--by", "user", "--uid", USER)
    assert row["counts"]["page-faults"] == pytest.approx(expected, rel=0.001)
    assert row["partial"] == []
    assert len(daemon.rows("threads", "--exited", "--uid", USER)) == 1 + 41 * batches
    assert daemon.cpc("history")["gaps"] == []
    assert_balanced(daemon.cpc("status")["books"])
    assert_stored_books_balance(daemon)
    assert "do not balance" not in daemon.log and "afresh" not in daemon.log
    assert stored(daemon, "PRAGMA integrity_check") == "ok"


def test_threads_that_come_and_go_in_an_outage_are_booked_and_live_totals_go_on(pinned):
    daemon = pinned()
    with Program("sleepers", 3) as sleepers:
        sleepers.read()
        daemon.wait_for_rollup()
        before = daemon.cpc("processes", "--pid", sleepers.pid)
        daemon.kill()
        report = run_program("churn", "threads", 500)
        daemon.start()
        after = daemon.cpc("processes", "--pid", sleepers.pid)
    assert after["rows"] == before["rows"] and before["rows"][0]["counts"]["page-faults"] > 0
    assert after["period"]["start_ns"] == before["period"]["start_ns"]
    only(daemon.rows("processes", "--exited", "--pid", report["pid"]), threads=501)


def test_cgroups_that_came_and_went_since_the_last_rollup_keep_their_names(pinned, new_cgroup):
    daemon = pinned("--interval", "60s")
    # Enough of them that the daemon clears out the names that it no longer needs.
    cgroups = dict(new_cgroup() for _ in range(150))
    for directory in cgroups:
        subprocess.run(["sh", "-c", 'echo 0 >"$1/cgroup.procs"', "sh", directory], check=True)
    daemon.cpc("threads")
    daemon.kill()
    daemon.start()
    assert {row["cgroup"] for row in daemon.rows("threads", "--exited")} >= set(cgroups.values())


def test_an_outage_that_outlasts_the_table_is_still_booked_by_user_and_cgroup(pinned, new_cgroup):
    daemon = pinned("--max-threads", "2000")
    (crowded, crowded_name), (quiet, quiet_name) = new_cgroup(), new_cgroup()
    daemon.kill()
    forks = run_program("churn", "forks", 3000, 0, 100, wrapper=as_user(USER))
    # Ten times what one user may have of the spare slots.
    run_program("churn", "cgroups", 11_000, crowded, timeout=5 * TIMEOUT)
    bystander = run_program("steps", f"cgroup={quiet}/cgroup.procs", "nap", f"uid={USER + 1}", "nap",
                            "touch=5000", "report")
    daemon.start()
    daemon.wait_for_rollup()
    answer = daemon.cpc("history", "--by", "user,cgroup", "--uid", USER + 1)
    faults = only(answer["rows"], cgroup=quiet_name)["counts"]["page-faults"]
    assert 5000 <= faults <= bystander["faults"] + 40
    answer = daemon.cpc("history", "--by", "user")
    faults = only(answer["rows"], uid=USER)["counts"]["page-faults"]
    assert faults == pytest.approx(forks["faults"] + forks["child_faults"], rel=0.005)
    assert answer["unattributed"]["context-switches"] == 0
    assert len(daemon.rows("history", "--by", "cgroup", "--cgroup", crowded_name)) > 400
    assert_stored_books_balance(daemon)
    assert "max-threads" in daemon.log


def test_daemons_that_die_before_storing_a_full_table_leave_its_bills_alone(pinned):
    daemon = pinned("--max-threads", "8000")
    daemon.kill()
    run_program("churn", "threads", 9000, wrapper=as_user(USER))
    for _ in range(3):
        daemon.start()
        daemon.kill()
    daemon.start()
    daemon.wait_for_rollup()
    answer = daemon.cpc("history", "--by", "user")
    assert answer["unattributed"]["context-switches"] == 0
    assert only(answer["rows"], uid=USER)["counts"]["context-switches"] >= 9000


def test_a_changed_event_list_drains_the_old_counts_and_leaves_a_gap(pinned):
    daemon = pinned()
    daemon.kill()
    report = run_program("churn", "forks", 10, 0, 1000, wrapper=as_user(USER))
    daemon.flags[0] = "--events=minor-faults"
    daemon.start()
    daemon.wait_for_rollup()
    answer = daemon.cpc("history", "--by", "user", "--uid", USER)
    assert 10_000 <= answer["rows"][0]["counts"]["page-faults"] <= report["child_faults"] + 1000
    assert answer["rows"][0]["counts"]["minor-faults"] is None
    assert len(answer["gaps"]) == 1
    assert daemon.cpc_run("true")[0]["counts"]["minor-faults"] > 0


def test_counts_are_not_booked_again_into_a_new_database(pinned):
    daemon = pinned()
    with Program("sleepers", 3, wrapper=as_user(USER)) as sleepers:
        sleepers.read()
        daemon.stop()
        shutil.rmtree(daemon.state_dir)
        daemon.start()
        daemon.wait_for_rollup()
        assert daemon.rows("history", "--by", "user", "--uid", USER) == []
    assert "starts afresh" in daemon.log


@pytest.mark.parametrize("stored_before", [True, False])
def test_what_a_daemon_without_the_pins_has_stored_is_not_booked_again(pinned, stored_before):
    daemon = pinned("--interval", "1h")
    daemon.stop() if stored_before else daemon.kill()
    with_pins, daemon.flags = daemon.flags, ["--events=page-faults"]
    daemon.start()
    report = run_program("churn", "forks", 10, 0, 1000, wrapper=as_user(USER))
    daemon.stop()
    daemon.flags = with_pins
    daemon.start()
    daemon.restart()
    (row,) = daemon.rows("history", "--by", "user", "--uid", USER)
    assert 10_000 <= row["counts"]["page-faults"] <= report["child_faults"] + 1000
    assert "starts afresh" in daemon.log


def test_work_before_a_crash_is_booked_though_nothing_had_been_stored_of_it(pinned):
    daemon = pinned("--interval", "1h")
    # Counting that begins afresh does not mistake the rollups before it for its own.
    daemon.stop()
    daemon.flags[0] = "--events=page-faults,minor-faults"
    daemon.start()
    report = run_program("churn", "forks", 10, 0, 1000, wrapper=as_user(USER))
    daemon.kill()
    daemon.start()
    daemon.restart()
    (row,) = daemon.rows("history", "--by", "user", "--uid", USER)
    assert 10_000 <= row["counts"]["page-faults"] <= report["child_faults"] + 1000


def test_pins_of_another_format_are_replaced(pinned, private_bpffs):
    folder, wrapper = private_bpffs
    subprocess.run([*wrapper, "mkdir", folder], check=True)
    subprocess.run([*wrapper, BPFTOOL, "map", "create", folder / "cpc-control", "type",
                    "array", "key", "4", "value", "8", "entries", "1", "name", "control"], check=True)
    daemon = pinned()
    assert "another release's format" in daemon.log
    assert daemon.cpc_run("true")[0]["counts"]["page-faults"] > 0


def test_a_pause_after_a_crash_frees_the_counters_and_ends_with_a_restart(pinned):
    daemon = pinned()
    daemon.kill()
    daemon.start()
    assert daemon.run_cpc("pause").returncode == 0
    assert daemon.cpc_run("true")[0]["counts"]["page-faults"] is None
    daemon.restart()
    assert daemon.cpc_run("true")[0]["counts"]["page-faults"] > 0


def test_history_blames_a_pause_for_what_a_crash_during_it_left_uncounted(pinned):
    daemon = pinned()
    assert daemon.run_cpc("pause").returncode == 0
    daemon.kill()
    daemon.start()
    daemon.wait_for_rollup()
    event = only(daemon.cpc("history")["events"], name="page-faults")
    assert (event["reason"], event["coverage"] < 1) == ("counting is paused", True)


def test_unpin_waits_for_the_daemon_and_leaves_nothing(pinned, private_bpffs):
    folder, wrapper = private_bpffs

    def run(*command, wrapper=wrapper):
        return subprocess.run(list(map(str, [*wrapper, *command])), capture_output=True, text=True)

    daemon = pinned()
    daemon.restart()
    assert "already in use" in run(CPCD, "--unpin", "--pin-dir", folder).stderr
    daemon.stop()
    assert "denied" in run(*as_user(USER), "ls", folder).stderr
    pins = run("ls", folder).stdout.split()
    assert sum(pin.endswith("-switch") for pin in pins) == 1
    records = json.loads(run(BPFTOOL, "-j", "map", "show", "pinned", folder / "cpc-records").stdout)
    assert run(CPCD, "--unpin", "--pin-dir", folder).returncode == 0
    assert run("ls", folder).stdout == ""
    wait_until(lambda: run(BPFTOOL, "map", "show", "id", records["id"]).returncode != 0, "the map to go")


def test_a_folder_that_is_not_on_a_bpffs_is_refused(scratch):
    done = subprocess.run([CPCD, "--socket", scratch / "s", "--state-dir", scratch, "--pin-dir",
                           scratch / "pins"], capture_output=True, text=True, timeout=TIMEOUT)
    assert done.returncode == 1 and "not on a BPF file system" in done.stderr
    assert not (scratch / "pins").exists()
