"""Root and group cpc see everything; other users see their own threads."""
import platform
import subprocess

import pytest

from harness import Daemon, Program, as_user, scratch_directory
from harness.checks import only
from harness.machine import with_bind_mount

ALICE, BOB, CPC_GROUP = 42031, 42032, 42039
QUERIES = [["threads"], ["threads", "--exited"], ["processes"], ["history", "--by", "process"]]


@pytest.fixture(scope="module")
def site(needs_root):
    """A daemon that knows a group cpc, and the pid of a process for each of two users."""
    with scratch_directory() as directory:
        (directory / "group").write_text(f"root:x:0:\ncpc:x:{CPC_GROUP}:\n")
        with (Daemon(wrapper=with_bind_mount(directory / "group", "/etc/group")) as daemon,
              Program("steps", "pause", wrapper=as_user(ALICE)) as alice,
              Program("steps", "pause", wrapper=as_user(BOB)) as bob):
            pids = {ALICE: alice.read()["pid"], BOB: bob.read()["pid"]}
            daemon.wait_for_rollup()
            yield daemon, pids


@pytest.mark.parametrize("query", QUERIES, ids=" ".join)
def test_a_user_sees_only_their_own(site, query):
    daemon, pids = site
    rows = daemon.rows(*query, wrapper=as_user(ALICE))
    assert {row["uid"] for row in rows} == {ALICE}
    assert only(rows, pid=pids[ALICE])["counts"]["cpu-time"] > 0
    assert daemon.rows(*query, "--pid", pids[BOB], wrapper=as_user(ALICE)) == []


def test_streams_and_sums_are_limited_too(site):
    daemon, _ = site
    for query in (["threads", "--interval", "100ms", "--count", 1], ["history", "--by", "user"]):
        assert {row["uid"] for row in daemon.rows(*query, wrapper=as_user(ALICE))} == {ALICE}
    commands = {row["name"] for row in daemon.rows("history", "--by", "command", wrapper=as_user(ALICE))}
    assert "steps" in commands and "cpcd" not in commands


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the program is in x86 assembly")
def test_a_32_bit_program_is_not_taken_for_a_privileged_one(site, scratch):
    program = scratch / "exit32"
    subprocess.run(["gcc", "-m32", "-nostdlib", "-static", "-x", "assembler", "-o", program, "-"], check=True,
                   input=b".globl _start; _start: mov $1, %eax; xor %ebx, %ebx; int $0x80\n")
    try:
        subprocess.run([program], check=True)
    except OSError:
        pytest.skip("this kernel runs no 32-bit programs")
    subprocess.run([*as_user(ALICE), program], check=True)
    only(site[0].rows("threads", "--exited", wrapper=as_user(ALICE)), name="exit32")


def test_asking_for_another_user_gives_nothing_and_says_why(site):
    answer = site[0].cpc("threads", "--uid", BOB, wrapper=as_user(ALICE))
    assert answer["rows"] == []
    assert any("group cpc" in note for note in answer["notes"])


@pytest.mark.parametrize("query", QUERIES, ids=" ".join)
@pytest.mark.parametrize("wrapper",
                         [[], as_user(ALICE, gid=CPC_GROUP), as_user(ALICE, groups=[7, CPC_GROUP])],
                         ids=["root", "primary group", "supplementary group"])
def test_root_and_group_cpc_see_everything(site, query, wrapper):
    daemon, pids = site
    rows = daemon.rows(*query, wrapper=wrapper)
    assert {row["pid"] for row in rows} >= {*pids.values(), daemon.process.pid}
