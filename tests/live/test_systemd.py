"""The daemon's side of systemd's protocols. The guest tier runs the units under systemd itself."""
import os
import signal
import socket
import subprocess

import pytest

from harness import CPCD, TIMEOUT, Daemon, Varlink, as_user, public, wait_until
from harness.checks import only


@pytest.fixture
def notices(scratch):
    """Stands in for the socket at which systemd hears from a service."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(str(scratch / "notify"))
        listener.settimeout(TIMEOUT)
        yield listener


def notifying(notices, **variables):
    return {**os.environ, "NOTIFY_SOCKET": notices.getsockname(), **variables}


def waiting(notices):
    """The notices that have arrived and not been read."""
    notices.setblocking(False)
    found = []
    try:
        while True:
            found.append(notices.recv(100))
    except BlockingIOError:
        return found


def run_with_passed(passed, scratch):
    command = f'LISTEN_PID=$$ LISTEN_FDS=1 exec "$@" 3<&{passed.fileno()}'
    flags = ["--state-dir", scratch, "--socket", scratch / "s"]
    return subprocess.run(["bash", "-c", command, "-", CPCD, *flags], pass_fds=[passed.fileno()],
                          capture_output=True, text=True, timeout=TIMEOUT)


def test_it_reports_ready_and_then_stopping(start_daemon, notices):
    daemon = start_daemon(env=notifying(notices))
    assert notices.recv(100) == b"READY=1"
    daemon.wait_for_rollup()
    daemon.stop()
    assert waiting(notices) == [b"STOPPING=1"]


def test_a_start_that_fails_is_never_ready(notices, scratch):
    done = subprocess.run([CPCD, "--socket", scratch / "s", "--state-dir", "/dev/null/state"],
                          env=notifying(notices), capture_output=True, timeout=TIMEOUT)
    assert done.returncode == 1
    assert waiting(notices) == []


def test_it_keeps_feeding_the_watchdog(start_daemon, notices):
    daemon = start_daemon(env=notifying(notices, WATCHDOG_USEC="100000"), interval="1h")
    assert [notices.recv(100) for _ in range(6)] == [b"READY=1"] + [b"WATCHDOG=1"] * 5
    # A queue that nobody reads would fill, and hold the daemon up.
    notices.close()
    daemon.stop()


def test_a_passed_socket_is_served_and_left_in_place(scratch):
    passed = scratch / "passed.sock"
    command = ["systemd-socket-activate", "--listen", passed, CPCD, "--socket", scratch / "configured.sock",
               "--state-dir", scratch]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "Listening on" in process.stderr.readline()
            # This connection is what starts the daemon, so it waits in the queue.
            with Varlink(passed) as connection:
                assert connection.call("GetStatus")["status"]["events"]
            assert not (scratch / "configured.sock").exists()
        finally:
            process.send_signal(signal.SIGTERM)
        assert f'cpcd: Listening on "{passed}".' in process.stderr.read()
    assert process.returncode == 0
    assert passed.is_socket()


@pytest.mark.parametrize("family, kind, listens", [
    (socket.AF_INET, socket.SOCK_STREAM, True),
    (socket.AF_UNIX, socket.SOCK_SEQPACKET, True),
    (socket.AF_UNIX, socket.SOCK_STREAM, False),
])
def test_a_passed_socket_of_another_kind_is_refused(scratch, family, kind, listens):
    with socket.socket(family, kind) as passed:
        passed.bind(("127.0.0.1", 0) if family == socket.AF_INET else str(scratch / "passed"))
        if listens:
            passed.listen()
        done = run_with_passed(passed, scratch)
    assert done.returncode == 1
    assert "it must be one listening Unix stream socket" in done.stderr


@pytest.mark.parametrize("journal, prefix", [(True, "<3>cannot "), (False, "cpcd: cannot ")])
def test_lines_have_priorities_only_in_the_journal(scratch, journal, prefix):
    with (scratch / "log").open("w") as log:
        stream = os.fstat(log.fileno()) if journal else scratch.stat()
        subprocess.run([CPCD, "--interval", "never"], stderr=log, timeout=TIMEOUT,
                       env={"JOURNAL_STREAM": f"{stream.st_dev}:{stream.st_ino}"})
    assert (scratch / "log").read_text().replace("--interval: ", "").startswith(prefix)


def test_it_counts_as_an_ordinary_user_with_the_units_capabilities():
    capabilities = "-all,+bpf,+perfmon,+sys_admin"
    wrapper = [*as_user(4301), "--pdeathsig=KILL", "--no-new-privs",
               *(f"--{kind}={capabilities}" for kind in ("inh-caps", "ambient-caps", "bounding-set"))]
    daemon = Daemon("--events=page-faults", binary=public(CPCD), wrapper=wrapper)
    os.chown(daemon.directory, 4301, 4301)
    with daemon:
        assert only(daemon.rows("processes"), pid=daemon.process.pid)["uid"] == 4301
        answer, _ = daemon.cpc_run("true", wrapper=as_user(4302))
        assert only(answer["rows"], name="true", uid=4302)["counts"]["page-faults"] > 0
        wait_until(lambda: daemon.rows("history", "--by", "user", "--uid", 4302), "the user's history")
