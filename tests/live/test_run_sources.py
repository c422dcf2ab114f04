"""`cpc run` without a daemon, and what it leaves of its command's streams."""
import json
import subprocess
from pathlib import Path

import pytest

from harness import as_user, cpc_command, program_path, run_cpc

NO_DAEMON = ["env", "CPC_SOCKET=/nonexistent"]
PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())


def run_alone(*words, wrapper=()):
    done = run_cpc("run", *words, format="json", wrapper=[*NO_DAEMON, *wrapper])
    assert done.returncode == 0, done.stderr
    *reports, answer = map(json.loads, done.stdout.splitlines())
    return answer, reports


def test_the_page_faults_are_the_same_with_and_without_a_daemon(daemon):
    command = [program_path("steps"), "thread=1000", "child=2000", "orphan=3000"]
    alone, _ = run_alone("--event", "page-faults", "--", *command)
    served, _ = daemon.cpc_run(*command)
    assert (alone["source"], served["source"]) == ("perf", "daemon")
    assert alone["counts"]["page-faults"] > 6000
    # The layout of the address space differs from run to run.
    assert alone["counts"]["page-faults"] == pytest.approx(served["counts"]["page-faults"], abs=20)


def test_an_event_that_the_daemon_lacks_comes_from_perf(daemon):
    answer = daemon.cpc_lines("run", "--event", "minor-faults", "--", program_path("steps"), "child=2000")[-1]
    assert answer["source"] == "daemon,perf" and 2000 < answer["counts"]["minor-faults"] < 2300
    assert answer["counts"]["cpu-time"] > 0


@pytest.mark.skipif(PARANOID < 2, reason="perf_event_paranoid is below 2")
def test_an_ordinary_user_gets_the_faults_and_switches_of_both_modes():
    # The kernel takes these faults, as it fills the buffer.
    answer, _ = run_alone("--event", "page-faults", "--", "sh", "-c",
                          "sleep 0.01; dd if=/dev/zero of=/dev/null bs=1900k count=1", wrapper=as_user(42021))
    assert answer["counts"]["page-faults"] > 475 and answer["counts"]["context-switches"] >= 2
    assert answer["counts"]["migrations"] is None and "rusage" in answer["source"]


def test_it_reports_wall_time_memory_and_status():
    fill = "import time; data = b'x' * 100_000_000; time.sleep(0.3); print(time.process_time_ns()); exit(5)"
    done = run_cpc("run", "--", "/usr/bin/python3", "-c", fill, format="json", wrapper=NO_DAEMON)
    own_ns, answer = map(json.loads, done.stdout.splitlines())
    assert done.returncode == answer["exit_status"] == 5
    assert 100e6 < answer["peak_memory_bytes"] < 130e6
    assert answer["wall_ns"] > 0.3e9 + 0.9 * own_ns and answer["counts"]["cpu-time"] > 0.9 * own_ns


def test_the_shells_other_children_are_neither_awaited_nor_counted():
    hog = "/usr/bin/python3 -c 'data = b\"x\" * 100_000_000; print()'"
    script = f'read < <({hog}; exec sleep 0.1); exec "$@" > >(cat)'
    answer, _ = run_alone("--", "sleep", 0.3, wrapper=["bash", "-c", script, "bash"])
    assert answer["peak_memory_bytes"] < 20e6 and answer["notes"] == []


def test_an_event_that_nothing_counts_starts_nothing():
    for event, status, cause in ("wait-time", 1, "daemon"), ("page-fualts", 2, '"page-faults"'):
        done = run_cpc("run", "--event", event, "--", "echo", "ran", wrapper=NO_DAEMON)
        assert (done.returncode, done.stdout) == (status, "") and cause in done.stderr


@pytest.mark.parametrize("command", ["run", "why", "profile", "syscalls"])
def test_a_pipelines_bytes_are_left_alone(daemon, command):
    data = bytes(range(256)) * 1000
    done = daemon.run_cpc(command, "--", "cat", input=data, text=False)
    assert (done.returncode, done.stdout) == (0, data) and done.stderr != b""


def test_output_to_a_stream_appends_and_makes_no_file(scratch):
    log = scratch / "log"
    log.write_text("precious\n")
    with log.open("a") as errors:
        subprocess.run(cpc_command("run", "--output", "/dev/stderr", "--", "true", wrapper=NO_DAEMON),
                       stderr=errors, check=True)
    assert log.read_text().startswith("precious\n") and "Counted by perf events" in log.read_text()
    done = run_cpc("run", "--output", "-", "--", "true", wrapper=NO_DAEMON, cwd=scratch)
    assert "CPU-TIME" in done.stdout and not (scratch / "-").exists()
