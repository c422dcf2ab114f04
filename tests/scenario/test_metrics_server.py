"""`cpc metrics --listen` with a daemon that fails and clients that misbehave."""
import contextlib
import os
import select
import signal
import socket
import time

import pytest

from harness import TIMEOUT, as_user, run_cpc, wait_until
from harness.metrics import Exporter

GET = b"GET /metrics HTTP/1.1\r\nHost: x\r\n\r\n"
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="exporting takes root or group cpc")


@pytest.fixture
def exporter(scratch):
    """It has no daemon."""
    with Exporter(scratch / "absent") as running:
        yield running


def rest_of(connection):
    with connection.makefile("rb") as stream:
        return stream.read()


def exchange(exporter, request):
    with exporter.connect() as connection:
        connection.sendall(request)
        return rest_of(connection)


@needs_root
def test_it_outlives_a_daemon_that_hangs_stops_and_returns(machine):
    def next_page(up):
        return wait_until(lambda: (page := exporter.scrape()).value("cpc_up") == up and page, f"cpc_up {up}")

    machine.run(machine.spawn(1), cpu_time=1, cycles=50)
    machine.cut()
    with Exporter(machine.socket, "--timeout", "1s") as exporter:
        assert next_page(1).value("cpc_user_cycles_total", uid="1000") == 50
        machine.process.send_signal(signal.SIGSTOP)
        try:
            assert list(next_page(0)) == ["cpc_up"]
        finally:
            machine.process.send_signal(signal.SIGCONT)
        machine.stop()
        wait_until(lambda: exporter.scrape() and "cannot connect" in exporter.log, "the second cause")
        machine.start()
        machine.run(machine.spawn(1), cpu_time=1, cycles=7)
        machine.cut()
        assert next_page(1).value("cpc_user_cycles_total", uid="1000") == 7
        assert exporter.log.endswith("the daemon answers again\n")


@needs_root
def test_outside_the_group_it_serves_no_counts(machine):
    with Exporter(machine.socket, wrapper=as_user(42001)) as exporter:
        assert exporter.scrape() == {"cpc_up": [({}, 0)]}
        assert "group cpc" in exporter.log


def test_without_a_daemon_printing_once_fails(scratch):
    done = run_cpc("metrics", socket=scratch / "absent")
    assert (done.returncode, done.stdout) == (1, "") and "absent" in done.stderr


@pytest.fixture
def mute_daemon(scratch):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(scratch / "mute"))
        listener.listen()
        listener.settimeout(TIMEOUT)
        yield listener


def test_scrapes_share_one_call_and_its_page(mute_daemon):
    with Exporter(mute_daemon.getsockname(), "--timeout", "1h") as exporter, contextlib.ExitStack() as stack:
        scrapes = [stack.enter_context(exporter.connect()) for _ in range(20)]
        for connection in scrapes:
            connection.sendall(GET)
        with mute_daemon.accept()[0]:
            assert exchange(exporter, b"GET / HTTP/1.1\r\n\r\n").startswith(b"HTTP/1.1 404")
            began = time.monotonic()
        assert all(rest_of(connection).endswith(b"\ncpc_up 0\n") for connection in scrapes)
        mute_daemon.setblocking(False)
        calls = 0
        for _ in range(100):
            with exporter.connect() as connection:
                connection.sendall(GET)
                while connection not in select.select([connection, mute_daemon], [], [], TIMEOUT)[0]:
                    mute_daemon.accept()[0].close()
                    calls += 1
        assert calls <= time.monotonic() - began


def test_sigterm_does_not_wait_for_a_hung_daemon(mute_daemon):
    with Exporter(mute_daemon.getsockname(), "--timeout", "1h") as exporter, exporter.connect() as connection:
        connection.sendall(GET)
        with mute_daemon.accept()[0]:
            exporter.process.terminate()
            assert exporter.process.wait(TIMEOUT) == 0


def test_a_wrong_request_is_told_so(exporter):
    for request, status in [
        (b"GET /metrics?x=1 HTTP/1.0\r\n\r\n", 200),
        (b"GET /metrics/x HTTP/1.1\r\n\r\n", 404),
        (b"POST /metrics HTTP/1.1\r\n\r\n", 405),
        (b"GET /metrics HTTP/1.1\r\nContent-Length: 3\r\n\r\nabc", 400),
        (b"GET /metrics HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n", 400),
        (b"\x16\x03\x01\x02\x00\r\n\r\n", 400),
        (b"GET /metrics HTTP/1.1\r\nX: " + b"x" * 8000 + b"\r\n\r\n", 200),
        (b"GET /metrics HTTP/1.1\r\nX: " + b"x" * 20_000, 431),
        (b"GET /metrics HTTP/1.1\r\n" + b"X: x\r\n" * 3000, 431),
    ]:
        assert exchange(exporter, request).startswith(b"HTTP/1.1 %d " % status), request[:60]
    head, body = exchange(exporter, GET).split(b"\r\n\r\n")
    assert exchange(exporter, b"HEAD /metrics HTTP/1.1\r\n\r\n") == head + b"\r\n\r\n"
    assert head.endswith(b"Content-Length: %d" % len(body))
    assert exporter.log.count("absent") == 1


def test_idle_clients_are_bounded_dropped_and_keep_no_scrape_out(exporter):
    def descriptors():
        return len(os.listdir(f"/proc/{exporter.process.pid}/fd"))

    before = descriptors()
    with contextlib.ExitStack() as stack:
        for _ in range(200):
            stack.enter_context(exporter.connect()).sendall(b"GET /met")
        assert exporter.scrape().value("cpc_up") == 0
        assert descriptors() <= before + 64
        wait_until(lambda: descriptors() == before, "the idle connections to be closed")


@needs_root
def test_a_client_that_does_not_read_delays_nobody(machine):
    for tid in range(1, 501):
        machine.run(machine.spawn(tid, cgroup=b"/%01000d" % tid), cpu_time=1, cycles=1)
    machine.cut()
    with Exporter(machine.socket, "--timeout", "1min") as exporter, exporter.connect() as stalled:
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        stalled.sendall(GET)
        assert stalled.recv(12) == b"HTTP/1.1 200"
        assert len(exporter.scrape()["cpc_cgroup_cycles_total"]) == 501


@pytest.mark.parametrize("address", ["0", ":0", "localhost:0", "127.0.0.1:0"])
def test_it_listens_on_loopback_and_a_taken_port_is_an_error(scratch, address):
    with Exporter(scratch / "absent", listen=address) as exporter:
        with open("/proc/net/tcp") as table:
            assert f" 0100007F:{exporter.port:04X} 00000000:0000 0A " in table.read()
        done = run_cpc("metrics", "--listen", exporter.port, socket=scratch / "absent")
        assert done.returncode == 1
        assert f"127.0.0.1:{exporter.port}" in done.stderr and "in use" in done.stderr


def test_it_listens_on_ipv6(scratch):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    with Exporter(scratch / "absent", listen="[::1]:0") as exporter:
        assert exporter.host == "[::1]" and exporter.scrape().value("cpc_up") == 0


@pytest.mark.parametrize("address", ["65536", "127.0.0.1", "::1", "[::1]", "[]:0", "host.invalid:0", "0:0"])
def test_a_wrong_address_is_wrong_usage(scratch, address):
    done = run_cpc("metrics", "--listen", address, socket=scratch / "absent")
    assert done.returncode == 2 and f'--listen "{address}"' in done.stderr
