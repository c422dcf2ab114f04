"""Whom `cpc metrics --listen` answers. A page with only `cpc_up` shows that as well as any."""
import os
import signal
import socket

import pytest

from harness import TIMEOUT, as_user, run_cpc, wait_until
from harness.machine import with_bind_mount
from harness.metrics import Exporter

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="connecting as another user takes root")
TOKEN = "0123456789abcdefGHIJ+/=="
MEMBER, PRIMARY, OUTSIDER, UNLISTED = 42101, 42102, 42103, 42104


def connect_as(uid, exporter, host=None):
    """A socket belongs to the user who made it."""
    os.seteuid(uid)
    try:
        return socket.create_connection((host or exporter.host.strip("[]"), exporter.port), TIMEOUT)
    finally:
        os.seteuid(0)


def ask(exporter, uid, authorization=None, host=None):
    """The status and the whole reply."""
    header = f"Authorization: {authorization}\r\n" if authorization is not None else ""
    with connect_as(uid, exporter, host) as connection, connection.makefile() as stream:
        connection.sendall(f"GET /metrics HTTP/1.1\r\n{header}\r\n".encode())
        reply = stream.read()
    status = int(reply.split()[1])
    assert ("cpc_up" in reply) == (status == 200), reply
    return status, reply


def token_file(path, text=TOKEN + "\n"):
    path.write_bytes(text.encode())
    path.chmod(0o600)
    return path


def test_root_and_group_cpc_are_answered_by_an_exporter_without_privilege(scratch):
    (scratch / "group").write_text("cpc:x:42100:member\nusers:x:100:outsider\n")
    (scratch / "passwd").write_text(f"member:x:{MEMBER}:100:::\nprimary:x:{PRIMARY}:42100:::\n"
                                    f"outsider:x:{OUTSIDER}:100:::\n")
    wrapper = [*with_bind_mount(scratch / "group", "/etc/group"),
               *with_bind_mount(scratch / "passwd", "/etc/passwd"), *as_user(42105)]
    with Exporter(scratch / "absent", wrapper=wrapper) as exporter:
        assert [ask(exporter, uid)[0] for uid in (0, MEMBER, PRIMARY, OUTSIDER, UNLISTED)] == [
            200, 200, 200, 401, 401]
        reply = ask(exporter, OUTSIDER, "Bearer ")[1]
        assert "WWW-Authenticate: Bearer" in reply and "--token-file" in reply
        assert exporter.log.count("refused") == 1 and f"uid {OUTSIDER}, is neither root" in exporter.log


@pytest.mark.parametrize("listen, host", [
    ("[::1]:0", "::1"), ("[::ffff:127.0.0.1]:0", "127.0.0.1"), ("127.0.0.1:0", "::ffff:127.0.0.1"),
    ("127.0.0.2:0", "127.0.0.2")])
def test_the_user_is_found_with_any_kind_of_address(scratch, listen, host):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    with Exporter(scratch / "absent", listen=listen) as exporter:
        assert ask(exporter, 0, host=host)[0] == 200
        assert f"uid {OUTSIDER}," in ask(exporter, OUTSIDER, host=host)[1]


def test_a_client_that_has_closed_its_socket_is_not_taken_for_root(scratch):
    with Exporter(scratch / "absent") as exporter:
        exporter.process.send_signal(signal.SIGSTOP)
        try:
            with connect_as(OUTSIDER, exporter) as connection:
                connection.sendall(b"GET /metrics HTTP/1.1\r\n\r\n")
        finally:
            exporter.process.send_signal(signal.SIGCONT)
        wait_until(lambda: exporter.log.count("\n") > 1, "the exporter's second line")
        assert "refused" in exporter.log and "absent" not in exporter.log


def test_without_netlink_even_root_needs_the_token(scratch):
    wrapper = ["strace", "-D", "-o", "/dev/null", "--trace=connect", "--inject=connect:error=EPERM"]
    with Exporter(scratch / "absent", "--token-file", token_file(scratch / "token"),
                  wrapper=wrapper) as exporter:
        status, reply = ask(exporter, 0)
        assert status == 401 and "AF_NETLINK" in reply
        assert ask(exporter, 0, f"Bearer {TOKEN}")[0] == 200


def test_anyone_else_needs_the_whole_token(scratch):
    with Exporter(scratch / "absent", "--token-file", token_file(scratch / "t", TOKEN + "\r\n")) as exporter:
        for right in f"Bearer {TOKEN}", f"bearer  {TOKEN} ":
            assert ask(exporter, OUTSIDER, right)[0] == 200
        for wrong in [None, "", "Bearer", TOKEN, f"Basic {TOKEN}", f"Bearer {TOKEN[:-1]}",
                      f"Bearer {TOKEN * 2}", f"Bearer {TOKEN.lower()}", f"Bearer x{TOKEN[1:]}"]:
            status, reply = ask(exporter, OUTSIDER, wrong)
            assert status == 401 and TOKEN not in reply, wrong
        assert ask(exporter, 0)[0] == 200
        assert TOKEN not in exporter.log


def test_the_token_may_be_a_credential_of_systemd(scratch):
    wrapper = ["env", f"CREDENTIALS_DIRECTORY={scratch}"]
    with Exporter(scratch / "absent", wrapper=wrapper) as exporter:
        assert ask(exporter, OUTSIDER, f"Bearer {TOKEN}")[0] == 401
    token_file(scratch / "cpc-metrics.token")
    with Exporter(scratch / "absent", wrapper=wrapper) as exporter:
        assert ask(exporter, OUTSIDER, f"Bearer {TOKEN}")[0] == 200


def test_a_flag_opens_it_to_everyone(scratch):
    with Exporter(scratch / "absent", "--allow-everyone") as exporter:
        assert ask(exporter, OUTSIDER)[0] == 200


@pytest.mark.parametrize("text, cause", [
    ("", "at least 16"), ("short\n", "at least 16"), (f"{TOKEN}\n{TOKEN}\n", "one word"),
    (TOKEN * 200, "4 KiB"), (None, "ENOENT")])
def test_it_does_not_start_with_a_bad_token_file(scratch, text, cause):
    if text is not None:
        token_file(scratch / "token", text)
    done = run_cpc("metrics", "--listen=0", "--token-file", scratch / "token", socket=scratch / "absent")
    assert done.returncode == 1 and cause in done.stderr and TOKEN not in done.stderr
