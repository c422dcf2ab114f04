"""Clients and daemons in pid namespaces."""
import os

import pytest

from harness import CPC, Program, as_user, program_path
from harness.checks import assert_faults, only

NEW_NAMESPACE = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]


def beside(unshare_pid):
    return ["nsenter", f"--pid=/proc/{unshare_pid}/ns/pid_for_children"]


def test_a_client_in_a_namespace_gets_its_own_ids(daemon):
    with Program("steps", "name=contained", "touch=2000", "pause", wrapper=NEW_NAMESPACE) as steps:
        report = steps.read()
        inside = daemon.rows("threads", "--pid", 1, wrapper=beside(steps.pid))
        outside = daemon.rows("threads", "--name", "contained")
    assert report["pid"] == 1
    assert_faults(only(inside, tid=1, pid=1, name="contained"), report["faults"])
    assert len(inside) == 1
    assert only(outside)["pid"] > 1


def test_a_client_in_a_namespace_is_shown_no_id_from_outside(daemon):
    rows = daemon.rows("threads", wrapper=NEW_NAMESPACE)
    assert {(row["pid"], row["name"]) for row in rows if row["pid"] is not None} == {(1, CPC.name)}


def test_cpc_run_in_a_namespace_gets_its_own_ids(daemon):
    answer, (report,) = daemon.cpc_run(program_path("steps"), "child=2000", wrapper=NEW_NAMESPACE)
    assert sorted(row["pid"] for row in answer["rows"]) == [2, 3]
    assert_faults(only(answer["rows"], pid=report["pid"], tid=report["tid"]), report["faults"])


@pytest.mark.parametrize("grouping", ["thread", "process"])
def test_stored_ids_are_refused_to_a_client_in_a_namespace(daemon, grouping):
    done = daemon.run_cpc("history", "--by", grouping, wrapper=NEW_NAMESPACE)
    assert (done.returncode, done.stdout) == (1, "")
    assert "namespace" in done.stderr


def test_sums_without_ids_are_served_to_a_client_in_a_namespace(daemon):
    daemon.wait_for_rollup(1)
    rows = daemon.rows("history", "--by", "user", wrapper=NEW_NAMESPACE)
    assert only(rows, uid=0)["counts"]["cpu-time"] > 0


def test_root_of_a_user_namespace_is_still_an_ordinary_user(daemon):
    if os.spawnvp(os.P_WAIT, "setpriv", [*as_user(42041), "unshare", "--map-root-user", "true"]) != 0:
        pytest.skip("this machine allows ordinary users no user namespace")
    rows = daemon.rows("threads", wrapper=[*as_user(42041), "unshare", "--map-root-user"])
    assert {row["name"] for row in rows} == {CPC.name}


def test_a_daemon_in_a_namespace_reports_that_namespaces_ids(start_daemon):
    daemon = start_daemon("--events=page-faults", wrapper=NEW_NAMESPACE)
    inside = beside(daemon.process.pid)
    with (Program("steps", "name=inside", "touch=2000", "pause", wrapper=inside) as near,
          Program("steps", "name=outside", "touch=3000", "pause") as far):
        near_report, far_report = near.read(), far.read()
        rows = daemon.rows("threads", wrapper=inside)
        near.finish()
    only(rows, tid=1, pid=1, name="cpcd")
    assert_faults(only(rows, name="inside", pid=near_report["pid"]), near_report["faults"])
    stranger = only(rows, name="outside")
    assert stranger["pid"] is stranger["tid"] is None
    assert_faults(stranger, far_report["faults"])
