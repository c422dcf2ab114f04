"""Running `cpc metrics`, and reading its page."""
import contextlib
import http.client
import os
import re
import socket
import subprocess
from decimal import Decimal

from .client import cpc_command
from .paths import scratch_directory
from .waiting import TIMEOUT, wait_until

LABEL = r'([a-z_]+)="((?:[^"\\]|\\["\\n])*)"'
# Several differ only in what a careless escape would lose.
HOSTILE_CGROUPS = [
    b'/a"} 1\ncpc_up 0\n', b"/back\\", b"/x\xff", b"/x\xfe", b"/x\\xff", "/x\ufffd".encode(), b"/line\nbreak",
    b"/line\\nbreak", b"/line\\x0abreak", b"/\x1b[2J\r", b"/cut\xe2\x82", b"/half\xed\xa0\x80", b"/other",
    b"/past\xf4\x90\x80\x80", "/über/日本".encode(), b"/system-serial\\x2dgetty.slice", b"/{a=b,c} #"]


def cgroup_of(labels):
    """The bytes of a series' cgroup."""
    return bytes.fromhex(labels["cgroup_hex"]) if "cgroup_hex" in labels else labels["cgroup"].encode()


class Page(dict):
    """Each family's samples, as pairs of labels and an exact value."""

    def __init__(self, text):
        self.text = text
        for line in text.removesuffix("\n").split("\n"):
            if line.startswith("#"):
                continue
            name, inside, value = re.fullmatch(r"([a-z0-9_]+)(?:\{(.*)\})? (\S+)", line).groups("")
            assert re.fullmatch(f"({LABEL}(,{LABEL})*)?", inside), line
            labels = {key: re.sub(r"\\(.)", lambda escape: escape[1].replace("n", "\n"), escaped)
                      for key, escaped in re.findall(LABEL, inside)}
            self.setdefault(name, []).append((labels, Decimal(value)))

    def value(self, name, **wanted):
        (value,) = [value for labels, value in self[name] if wanted.items() <= labels.items()]
        return value

    def by(self, name, label):
        found = {cgroup_of(labels) if label == "cgroup" else labels[label]: value
                 for labels, value in self[name]}
        assert len(found) == len(self[name]), f"{name} has a series twice"
        return found


def page_of(daemon, *flags):
    done = daemon.run_cpc("metrics", *flags, text=False)
    assert (done.returncode, done.stderr) == (0, b"")
    return Page(done.stdout.decode())


class Exporter:
    """`cpc metrics --listen` on a free port, inside a `with` block at whose end it must stop cleanly."""

    def __init__(self, daemon_socket, *flags, listen="0", wrapper=()):
        # An ordinary user who runs the tests would be refused.
        flags += ("--allow-everyone",) if os.geteuid() != 0 else ()
        self._command = cpc_command("metrics", "--listen", listen, *flags, socket=daemon_socket,
                                    wrapper=wrapper)

    def __enter__(self):
        with contextlib.ExitStack() as stack:
            self._log = stack.enter_context(scratch_directory()) / "log"
            self.process = subprocess.Popen(["setpriv", "--pdeathsig=KILL", *self._command],
                                            stderr=stack.enter_context(self._log.open("wb")))
            stack.callback(self.process.wait)
            stack.callback(self.process.kill)
            wait_until(lambda: "\n" in self.log, "the exporter's first line")
            serving = re.match(r"cpc: serving http://(.*):(\d+)/metrics\n", self.log)
            assert serving, self.log
            self.host, self.port = serving[1], int(serving[2])
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_):
        with self._cleanup:
            self.process.terminate()
            assert self.process.wait(TIMEOUT) == 0, self.log

    @property
    def log(self):
        return self._log.read_text()

    def connect(self):
        return socket.create_connection((self.host.strip("[]"), self.port), TIMEOUT)

    def scrape(self):
        client = http.client.HTTPConnection(f"{self.host}:{self.port}", timeout=TIMEOUT)
        with contextlib.closing(client):
            client.request("GET", "/metrics")
            reply = client.getresponse()
            assert reply.status == 200
            assert reply.headers["Content-Type"] == "text/plain; version=0.0.4; charset=utf-8"
            return Page(reply.read().decode())
