"""`cpc run`: a command's whole tree, and nothing else."""
import signal

import pytest

from harness import Program, as_user, program_path
from harness.checks import assert_faults, only, total


def test_threads_children_and_orphans_are_all_counted(daemon):
    with Program("steps", "pause", "child=500") as bystander:
        bystander.read()
        bystander.resume()
        answer, reports = daemon.cpc_run(program_path("steps"), "thread=1000", "child=2000", "orphan=3000")
    # The command, its thread, its child, the orphan and the orphan's parent.
    assert len(answer["rows"]) == 5
    assert len(reports) == 3
    for report in reports:
        assert_faults(only(answer["rows"], tid=report["tid"], pid=report["pid"]), report["faults"])
    assert answer["counts"]["page-faults"] == total(answer["rows"], "page-faults") > 6000


def test_the_last_slice_is_included(daemon):
    # wait() can return before the last switch, so one lucky run would prove little.
    for _ in range(20):
        answer, (report,) = daemon.cpc_run(program_path("steps"), "nap", "touch=500", "report")
        assert_faults(only(answer["rows"], tid=report["tid"], exited=True), report["faults"])


def test_a_tree_that_spans_rollups_is_counted_once(daemon):
    script = '"$0" touch=1000 report; sleep 1.5; "$0" touch=2000 report'
    answer, (first, second) = daemon.cpc_run("sh", "-c", script, program_path("steps"))
    assert_faults(only(answer["rows"], pid=first["pid"]), first["faults"])
    assert_faults(only(answer["rows"], pid=second["pid"]), second["faults"])


def test_an_ordinary_user_can_run_it(daemon):
    answer, (report,) = daemon.cpc_run(program_path("steps"), "child=5000", wrapper=as_user(42021))
    assert [row["uid"] for row in answer["rows"]] == [42021, 42021]
    assert_faults(only(answer["rows"], pid=report["pid"]), report["faults"])


@pytest.mark.parametrize("status", [0, 1, 42])
def test_it_exits_as_the_command_did(daemon, status):
    answer, _ = daemon.cpc_run("sh", "-c", f"exit {status}", status=status)
    assert only(answer["rows"], name="sh")["counts"]["cpu-time"] > 0


def test_a_command_killed_by_a_signal_is_reported_as_a_shell_would_see_it(daemon):
    done = daemon.run_cpc("run", "--", "sh", "-c", "kill -TERM $$")
    assert done.returncode in (-signal.SIGTERM, 128 + signal.SIGTERM)


def test_a_missing_command_is_named(daemon):
    done = daemon.run_cpc("run", "--", "no-such-command")
    assert done.returncode == 127
    assert "no-such-command" in done.stderr
