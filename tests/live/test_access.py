"""Two ordinary users, and a set-uid program that one of them started, through every method."""
import json
import os
import shutil
import subprocess
import types

import pytest

from harness import Daemon, VarlinkError, Program, as_user, scratch_directory, program_path
from harness.checks import only
from harness.crowd import ALICE, BOB

# Far more faults than all else that a user does here, so they would show in any sum.
SECRET_PAGES = 40_000
OWN_PAGES = 2000
OWNER = 42043
GROUPINGS = ["thread", "process", "user", "cgroup", "command"]


@pytest.fixture(scope="module")
def site(needs_root):
    with scratch_directory() as directory, Daemon("--events=page-faults") as daemon:
        if os.statvfs(directory).f_flag & os.ST_NOSUID:
            pytest.skip("/tmp is mounted nosuid")
        program = shutil.copy(program_path("steps"), directory / "secret-setuid")
        os.chown(program, OWNER, ALICE)
        os.chmod(program, 0o4750)
        command = [*as_user(ALICE), program, "nap", f"touch={SECRET_PAGES}", "thread=100", "pause"]
        life = ["nap", f"touch={OWN_PAGES}", "pause"]
        with (Program("steps", "name=of-alice", *life, wrapper=as_user(ALICE)) as alice,
              Program("steps", "name=of-bob", *life, wrapper=as_user(BOB)) as bob,
              subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as secret):
            alice.read(), bob.read(), secret.stdout.readline(), secret.stdout.readline()
            daemon.wait_for_rollup()
            yield types.SimpleNamespace(daemon=daemon, program=program, secret=secret.pid,
                                        pids={ALICE: alice.pid, BOB: bob.pid})


def ask(site, uid, method, **parameters):
    with site.daemon.connect(uid) as connection:
        if method == "Watch":
            return next(connection.stream(method, interval_ns=10**7, exited=True, **parameters))["answer"]
        exited = {"exited": True} if method == "GetTotals" else {}
        return connection.call(method, **parameters, **exited)["answer"]


def faults(answer):
    return sum(row["counts"][3] for row in answer["rows"])


@pytest.mark.parametrize("by", GROUPINGS)
@pytest.mark.parametrize("method", ["GetTotals", "GetHistory", "Watch"])
@pytest.mark.parametrize("uid, other", [(ALICE, BOB), (BOB, ALICE)])
def test_no_grouping_or_filter_shows_another_user_or_a_set_uid_program(site, uid, other, method, by):
    other_name = "of-bob" if other == BOB else "of-alice"
    answer = ask(site, uid, method, by=by)
    assert "unattributed" not in answer
    assert {row.get("uid", uid) for row in answer["rows"]} <= {uid}
    assert other_name not in json.dumps(answer) and "secret" not in json.dumps(answer)
    if method != "Watch":
        assert OWN_PAGES <= faults(answer) < 2 * OWN_PAGES
        assert faults(ask(site, 0, method, by=by, filter={"uid": ALICE})) > SECRET_PAGES

    def outcome(**fields):
        try:
            answer = ask(site, uid, method, by=by, filter=fields)
        except VarlinkError as error:
            return str(error)
        assert answer["rows"] == []
        return answer["notes"]

    # What exists but is hidden must look just like what does not exist.
    for field in ("pid", "tid"):
        assert outcome(**{field: site.pids[other]}) == outcome(**{field: 2**30})
    assert outcome(name=other_name) == outcome(name="secret-setuid") == outcome(name="nothing")
    assert outcome(uid=other) == outcome(uid=OWNER + 1)
    assert any("group cpc" in note for note in outcome(uid=other))


@pytest.mark.parametrize("method", ["GetTotals", "GetHistory"])
def test_the_pid_of_a_set_uid_program_shows_only_what_ran_before_it(site, method):
    assert faults(ask(site, ALICE, method, by="thread", filter={"pid": site.secret})) < 1000
    assert faults(ask(site, 0, method, by="thread", filter={"pid": site.secret})) > SECRET_PAGES


def test_a_tree_leaves_out_a_set_uid_program_and_says_so(site):
    answer, _ = site.daemon.cpc_run(site.program, "nap", f"touch={SECRET_PAGES}", wrapper=as_user(ALICE))
    assert answer["rows"] == []
    assert any("set-uid" in note for note in answer["notes"])


def test_status_has_no_thread_counts_and_only_root_may_pause(site):
    with site.daemon.connect(BOB) as connection:
        assert not connection.call("GetStatus")["status"].keys() & {"live_threads", "exited_threads"}
        for method in ("Pause", "Resume"):
            with pytest.raises(VarlinkError, match="PermissionDenied"):
                connection.call(method)


def test_the_cores_stand_still_between_rollups(start_daemon):
    daemon = start_daemon("--events=page-faults", interval="1h")
    for method in ("GetTotals", "GetHistory"):
        with daemon.connect(ALICE) as connection:
            assert connection.call(method, by="core")["answer"]["rows"] == []
    with daemon.connect(ALICE) as alice, daemon.connect() as root:
        alice.send("Watch", {"by": "core", "interval_ns": 10**7}, more=True)
        stream = root.stream("Watch", by="core", interval_ns=10**7)
        assert all(next(stream)["answer"]["rows"] for _ in range(20))
        alice.socket.setblocking(False)
        with pytest.raises(BlockingIOError):
            alice.socket.recv(1)


def test_no_file_of_the_store_can_be_read(site):
    files = list(site.daemon.state_dir.glob("cpc.db*"))
    assert len(files) == 3
    for file in files:
        done = subprocess.run([*as_user(ALICE), "cat", file], capture_output=True)
        assert done.returncode != 0 and done.stdout == b""


def test_a_client_that_proc_hides_is_placed_by_the_ledger(start_daemon):
    mount = f'mount -t proc -o hidepid=2,gid={OWNER} proc /proc && exec "$@"'
    daemon = start_daemon("--events=page-faults", wrapper=["unshare", "--mount", "sh", "-c", mount, "sh",
                                                           "setpriv", "--bounding-set=-sys_ptrace"])
    with Program("steps", "pause", wrapper=as_user(BOB)) as bob:
        bob.read()
        daemon.wait_for_rollup()
        assert only(daemon.rows("history", "--by", "process", wrapper=as_user(BOB)), pid=bob.pid, uid=BOB)
    done = daemon.run_cpc("history", "--by", "process", wrapper=["unshare", "--pid", "--fork", *as_user(BOB)])
    assert done.returncode != 0 and "pid namespace" in done.stderr
