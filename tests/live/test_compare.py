"""Repeated runs and comparisons, of commands that touch a known number of pages."""
import json
import signal
import subprocess

import pytest

from harness import TIMEOUT, cpc_command, program_path, run_cpc
from harness.checks import only
from harness.terminal import Terminal

NO_DAEMON = ["env", "CPC_SOCKET=/nonexistent"]
FAULTS = ["--event", "page-faults", "--repeat", 7]


def touching(pages):
    return f"{program_path('steps')} touch={pages}"


def compare(*words, **options):
    return run_cpc("compare", *words, wrapper=NO_DAEMON, **options)


@pytest.fixture
def baseline(scratch):
    done = run_cpc("run", *FAULTS, "--save", scratch / "main.json", "--", *touching(2000).split(),
                   format="json", wrapper=NO_DAEMON)
    faults = only(json.loads(done.stdout)["rows"], event="page-faults")
    assert 2000 < faults["min"] <= faults["median"] <= faults["max"] < 2200
    return scratch / "main.json"


@pytest.mark.parametrize("pages, limit, status", [(2200, "5%", 3), (2200, "15", 0), (2000, " 1 % ", 0),
                                                  (1000, "0%", 0)])
def test_the_gate_fails_only_what_is_worse_by_more(pages, limit, status):
    done = compare(*FAULTS, "--fail-above", limit, touching(2000), touching(pages), format="json")
    answer = json.loads(done.stdout)
    assert (done.returncode, answer["failed"]) == (status, status == 3)
    row = answer["rows"][0]
    assert row["b_median"] - row["a_median"] == pytest.approx(pages - 2000, abs=10)
    assert row["low"] <= row["ratio"] == pytest.approx(row["b_median"] / row["a_median"], 0.005)


def test_equal_counts_show_no_difference():
    done = compare("--event", "alignment-faults", "true", "true")
    assert "alignment-faults: no difference shown" in done.stdout


def test_with_a_daemon_and_no_pmu_it_judges_by_charged_time(daemon):
    rows = daemon.rows("compare", "--repeat", 5, touching(100), touching(20_000))
    assert rows[0]["event"] in ("instructions:u", "charged:cpu-time")
    charged = only(rows, event="charged:cpu-time", source="daemon", verdict="more")
    assert charged["b_median"] <= only(rows, event="cpu-time")["b_median"]
    assert only(rows, event="page-faults")["b_median"] == pytest.approx(20_100, abs=100)


def test_runs_take_turns_after_a_warm_up(scratch):
    done = compare("--repeat", 6, "--warmup", 2, "echo a >>log", "echo b >>log", cwd=scratch, format="json")
    turns = (scratch / "log").read_text().split()
    assert len(turns) == 16 and all({*turns[at:at + 2]} == {"a", "b"} for at in range(0, 16, 2))
    assert json.loads(done.stdout)["a_runs"] == 6


def test_a_failing_command_stops_it_and_is_heard(scratch):
    done = compare("echo >>log", "echo broken >&2; exit 3", cwd=scratch)
    assert (done.returncode, done.stdout, (scratch / "log").read_text()) == (1, "", "\n")
    assert done.stderr.startswith("broken\n") and "B: it failed with status 3" in done.stderr


def test_a_signal_stops_it_even_if_the_command_goes_on(scratch):
    command = cpc_command("compare", "true", "trap '' TERM; kill -TERM $PPID", wrapper=NO_DAEMON)
    done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT)
    assert done.returncode in (1, -signal.SIGTERM) and "a signal stopped them" in done.stderr


def test_a_saved_baseline_gates_later_runs(baseline):
    assert "steps" not in baseline.read_text()
    baseline.write_bytes(b"\xef\xbb\xbf" + baseline.read_bytes().replace(b"\n", b"\r\n"))
    for pages, status in (2000, 0), (2200, 3):
        assert compare("--baseline", baseline, "--fail-above", "5%", touching(pages)).returncode == status


def test_a_small_command_equals_its_own_baseline(scratch):
    command = ["--", "ls", "-d", "/proc/self/fd/."]
    run_cpc("run", "--repeat", 20, "--save", "ls.json", *command, wrapper=NO_DAEMON, cwd=scratch, check=True)
    for event in ["peak-memory", "page-faults"] * 3:
        done = compare("--baseline", "ls.json", "--event", event, "--fail-above", "0%", *command, cwd=scratch)
        assert done.returncode == 0 and f"{event}: no difference shown" in done.stdout, done


def test_a_baseline_is_lost_neither_to_a_failed_gate_nor_to_the_report(baseline):
    before = baseline.read_text()
    for option, status in ("--save", 3), ("--output", 2):
        done = compare("--baseline", baseline, option, "./main.json", "--fail-above", "5%", touching(3000),
                       cwd=baseline.parent)
        assert (done.returncode, baseline.read_text()) == (status, before)


@pytest.mark.parametrize("change, words, cause", [
    (lambda file: file["host"].update(processor="Another"), ["true"], "another kind of host"),
    (lambda file: file["events"][0].update(source="daemon"), ["true"], 'source was "daemon"'),
    (lambda file: None, ["--event", "cpu-time", "true"], "has not counted it"),
    (lambda file: None, ["true | true"], "without a shell"),
    (lambda file: file["events"][0].update(samples=[]), ["true"], "number of counts"),
    (lambda file: file.pop("events"), ["true"], "not a file that --save wrote")])
def test_an_unlike_baseline_is_refused(baseline, change, words, cause):
    file = json.loads(baseline.read_text())
    change(file)
    baseline.write_text(json.dumps(file))
    done = compare("--baseline", baseline, *words)
    assert (done.returncode, done.stdout) == (1, "") and cause in done.stderr


def test_markdown_is_a_table_without_the_command_lines(scratch):
    done = compare(*FAULTS, "--output", "pr.md", "TOKEN=secret true", touching(500), cwd=scratch)
    text = (scratch / "pr.md").read_text()
    rows = [line for line in text.splitlines() if line.startswith("|")]
    assert done.returncode == 0 and text.startswith("B has more page-faults than A") and "secret" not in text
    assert len(rows) == 5 and len({row.count("|") for row in rows}) == 1


@pytest.mark.parametrize("words, cause", [
    (["--save", "/", "true", "true"], "name of a file"), (["--save", "", "true", "true"], "name of a file"),
    (["true"], "takes two"), (["true", " "], "empty"), (["--repeat", 3, "true", "true"], "--repeat"),
    (["--fail-above", "0.05", "true", "true"], "fraction"), (["--fail-above", "x%", "true", "true"], "5%")])
def test_wrong_usage_names_its_cause(words, cause):
    done = compare(*words)
    assert done.returncode == 2 and cause in done.stderr


def test_a_terminal_shows_the_progress_and_then_only_the_report(scratch):
    with Terminal(scratch, 100, 24) as terminal:
        terminal.start(cpc_command("compare", "--repeat", 5, "sleep 0.2", "sleep 0.1", wrapper=NO_DAEMON))
        assert "of 12" in terminal.wait_for(" left")
        assert "of 12" not in terminal.wait_for("peak-memory")
