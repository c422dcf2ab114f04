"""A slice belongs to the user and cgroup that the thread had when it ended."""
from harness import Program, run_program
from harness.checks import assert_faults, only


def test_a_change_of_user_moves_no_earlier_count(daemon):
    with Program("steps", "touch=1000", "report", "nap", "uid=42011", "touch=3000", "pause") as steps:
        before, after = steps.read(), steps.read()
        assert_faults(only(daemon.rows("threads", "--pid", steps.pid), uid=42011), after["faults"])
        daemon.wait_for_rollup()
    rows = daemon.rows("history", "--by", "user", "--pid", steps.pid)
    assert_faults(only(rows, uid=0), before["faults"])
    assert_faults(only(rows, uid=42011), after["faults"] - before["faults"])


def test_a_move_between_cgroups_moves_no_earlier_count(daemon, new_cgroup):
    (first, first_name), (second, second_name) = new_cgroup(), new_cgroup()
    with Program("steps", "nap", f"cgroup={first}/cgroup.procs", "touch=1000", "nap",
                 f"cgroup={second}/cgroup.procs", "touch=3000", "pause") as steps:
        steps.read()
        assert only(daemon.rows("threads", "--pid", steps.pid))["cgroup"] == second_name
        steps.finish()
    daemon.wait_for_rollup()
    rows = daemon.rows("history", "--by", "cgroup")
    assert_faults(only(rows, cgroup=first_name), 1000)
    assert_faults(only(rows, cgroup=second_name), 3000)


def test_a_cgroup_removed_before_the_daemon_looked_still_has_its_name(start_daemon, new_cgroup):
    daemon = start_daemon("--events=page-faults", interval="1h")
    parent, parent_name = new_cgroup()
    child, name = new_cgroup(f"{parent.name}/short lived.scope")
    report = run_program("steps", "nap", f"cgroup={child}/cgroup.procs", "touch=2000", "report")
    child.rmdir()
    parent.rmdir()
    assert only(daemon.rows("threads", "--exited", "--pid", report["pid"]))["cgroup"] == name
    daemon.restart()
    assert_faults(only(daemon.rows("history", "--by", "cgroup", "--cgroup", parent_name), cgroup=name), 2000)
