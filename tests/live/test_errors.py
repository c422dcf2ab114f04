"""Each error names its cause and its cure."""
import subprocess

import pytest

from harness import CPCD, TIMEOUT, as_user, public, run_cpc
from harness.machine import with_bind_mount


@pytest.fixture
def run_cpcd(scratch):
    def run(*flags, socket=scratch / "cpcd.sock", state_dir=scratch / "state", wrapper=()):
        command = [*wrapper, public(CPCD), "--socket", socket, "--state-dir", state_dir, *flags]
        return subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=TIMEOUT)
    return run


def assert_fails(done, status, *words):
    assert (done.returncode, done.stdout) == (status, ""), done.stderr
    for word in words:
        assert str(word) in done.stderr


def test_no_daemon(scratch):
    assert_fails(run_cpc("threads", socket=scratch / "absent"), 1, scratch / "absent", "cpcd")


def test_a_socket_left_by_a_killed_daemon(start_daemon):
    daemon = start_daemon()
    daemon.kill()
    assert_fails(daemon.run_cpc("status"), 1, daemon.socket, "cpcd")


def test_a_client_without_permission(start_daemon):
    daemon = start_daemon()
    daemon.directory.chmod(0o700)
    assert_fails(daemon.run_cpc("threads", wrapper=as_user(42051)), 1, daemon.socket, "ermission")


def test_a_daemon_without_permission(scratch, run_cpcd):
    scratch.chmod(0o777)
    assert_fails(run_cpcd(wrapper=as_user(42051)), 1, "root")


def test_no_btf(scratch, run_cpcd):
    (scratch / "empty").mkdir()
    done = run_cpcd(wrapper=with_bind_mount(scratch / "empty", "/sys/kernel/btf"))
    assert_fails(done, 1, "/sys/kernel/btf/vmlinux", "CONFIG_DEBUG_INFO_BTF")


def test_an_unknown_event(run_cpcd):
    done = run_cpcd("--events", "page-faults,cylces")
    assert done.returncode in (1, 2)
    assert "cylces" in done.stderr and "page-faults,cylces" not in done.stderr


@pytest.mark.parametrize("flags, named", [
    (["--intervall", "1s"], "--intervall"),
    (["--interval", "soon"], "soon"),
    (["--max-disk", "much"], "much"),
    (["--core-weights", "efficiency=0,6"], "efficiency=0"),
    (["--core-weights", "efficiency=nan"], "0.001 to 1000"),
    (["--core-weights", "standard=1,standard=2"], "has a weight already"),
    (["--max-threads", "0"], "max-threads"),
])
def test_a_bad_flag_of_the_daemon(run_cpcd, flags, named):
    assert_fails(run_cpcd(*flags), 2, named)


@pytest.mark.parametrize("words, named", [
    (["threads", "--pidd", "1"], "--pidd"),
    (["threads", "--format", "xml"], "xml"),
    (["history", "--by", "user", "--since", "teatime"], "teatime"),
])
def test_a_bad_flag_of_the_client(scratch, words, named):
    assert_fails(run_cpc(*words, socket=scratch / "absent"), 2, named)


@pytest.mark.parametrize("text, named", [('intervall = "1s"', "intervall"), ('interval = "soon"', "soon")])
def test_a_bad_configuration(scratch, run_cpcd, text, named):
    (scratch / "cpcd.toml").write_text(text + "\n")
    done = run_cpcd("--config", scratch / "cpcd.toml")
    assert done.returncode in (1, 2)
    assert named in done.stderr and str(scratch / "cpcd.toml") in done.stderr


def test_a_socket_in_use(daemon, run_cpcd):
    assert_fails(run_cpcd(socket=daemon.socket), 1, daemon.socket, "--socket")
    daemon.wait_for_rollup()


def test_a_database_in_use(daemon, run_cpcd):
    assert_fails(run_cpcd(state_dir=daemon.state_dir), 1, daemon.state_dir, "--state-dir")
    daemon.wait_for_rollup()
