"""Every cgroup has its whole path: however many there are or were, and however deep it is."""
import os

import pytest

from harness import TIMEOUT, Program, run_program
from harness.checks import assert_balanced, assert_faults, only
from harness.metrics import page_of


def test_a_new_cgroup_is_named_everywhere_after_200000_others_and_50_restarts(pinned, new_cgroup):
    daemon = pinned()
    parent, parent_name = new_cgroup()
    for restart in range(50):
        with Program("churn", "cgroups", 4000, parent) as churn:
            daemon.kill() if restart % 2 else daemon.stop()
            daemon.start()
            churn.read(5 * TIMEOUT)
    busy, name = new_cgroup(f"{parent.name}/busy")
    with Program("steps", f"cgroup={busy}/cgroup.procs", "nap", "touch=3000", "pause") as steps:
        steps.read()
        daemon.wait_for_rollup()
        assert page_of(daemon).value("cpc_cgroup_page_faults_total", cgroup=name) >= 3000
        totals = daemon.rows("top", "--view", "cgroups", "--totals", "--count", 1)
        assert only(totals, cgroup=name)["counts"]["page-faults"] >= 3000
    assert len(totals) < 4096
    bill = daemon.rows("report", "--by", "cgroup", "--unit", "page-faults", "--cgroup", name)
    assert only(bill, cgroup=name)["raw"] >= 3000
    rows = daemon.rows("history", "--by", "cgroup", "--cgroup", parent_name, timeout=5 * TIMEOUT)
    assert only(rows, cgroup=name)["counts"]["page-faults"] >= 3000
    assert sum("/job-" in row["cgroup"] for row in rows) == 200_000
    assert daemon.cpc("history", "--by", "user")["gaps"] == []
    assert_balanced(daemon.cpc("status")["books"])


def test_50000_cgroups_that_are_alive_at_once_are_named(start_daemon, new_cgroup):
    daemon = start_daemon("--events=page-faults")
    parent, name = new_cgroup()
    run_program("churn", "live-cgroups", 50_000, parent, timeout=10 * TIMEOUT)
    with daemon.connect() as connection:
        rows = connection.call("GetTotals", by="cgroup", filter={"cgroup": name})["answer"]["rows"]
    assert {row["cgroup"] for row in rows} == {f"{name}/{child.name}" for child in parent.glob("job-*")}
    assert len(rows) == 50_000


@pytest.mark.parametrize("levels, width", [(40, 3), (1000, 3), (100, 255)])
@pytest.mark.parametrize("removed", [False, True])
def test_a_deep_cgroup_has_its_whole_path(start_daemon, new_cgroup, levels, width, removed):
    daemon = start_daemon("--events=page-faults", interval="1h")
    top, top_name = new_cgroup()
    names = [f"{level:0{width}}" for level in range(levels)]
    folder = os.open(top, os.O_PATH)
    for name in names:
        os.mkdir(name, dir_fd=folder)
        folder, parent = os.open(name, os.O_PATH, dir_fd=folder), folder
        os.close(parent)
    procs = f"/proc/{os.getpid()}/fd/{folder}/cgroup.procs"
    report = run_program("steps", "nap", f"cgroup={procs}", "touch=2000", "report")
    for name in reversed(names) if removed else []:
        folder, child = os.open("..", os.O_PATH, dir_fd=folder), folder
        os.close(child)
        os.rmdir(name, dir_fd=folder)
    os.close(folder)
    path = "/".join([top_name, *names])
    assert only(daemon.rows("threads", "--exited", "--pid", report["pid"]))["cgroup"] == path
    daemon.restart()
    assert_faults(only(daemon.rows("history", "--by", "cgroup", "--cgroup", top_name), cgroup=path), 2000)


def test_a_process_in_threaded_cgroups_is_split_among_them(daemon, new_cgroup):
    machine, machine_name = new_cgroup()
    parts = {part: new_cgroup(f"{machine.name}/{part}") for part in ["emulator", "vcpu"]}
    for directory, _ in parts.values():
        (directory / "cgroup.type").write_text("threaded")
    enter = {part: f"cgroup={directory}/cgroup.threads" for part, (directory, _) in parts.items()}
    with Program("steps", f"cgroup={machine}/cgroup.procs", enter["emulator"], "touch=1000", "in-thread",
                 enter["vcpu"], "touch=3000", "pause") as steps:
        steps.read()
        threads = daemon.rows("threads", "--pid", steps.pid)
        for _, name in parts.values():
            process = only(daemon.rows("processes", "--cgroup", name), pid=steps.pid)
            assert_faults(process, only(threads, cgroup=name)["counts"]["page-faults"])
        whole = only(daemon.rows("processes", "--cgroup", machine_name), pid=steps.pid)
        assert_faults(whole, sum(thread["counts"]["page-faults"] for thread in threads))
        assert whole["counts"]["page-faults"] > 4000
        steps.finish()
    daemon.wait_for_rollup()
    exited = only(daemon.rows("processes", "--exited", "--cgroup", machine_name))
    assert_faults(exited, whole["counts"]["page-faults"])
    answer = daemon.cpc("processes", "--exited", "--cgroup", parts["emulator"][1])
    assert answer["rows"] == [] and any("folded" in note for note in answer["notes"])
