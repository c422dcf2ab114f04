"""`cpc selftest` with the events that need no PMU. The guest runs it with a PMU."""
import json
import socket
import socketserver
import threading

import pytest

from harness import as_user
from harness.checks import only
from harness.client import run_cpc
from harness.machine import HAS_TSC


def selftest(path, **options):
    done = run_cpc("selftest", socket=path, format="json", **options)
    answer = json.loads(done.stdout)
    assert done.returncode == (0 if answer["ok"] else 1), done.stderr
    assert all(row["reason"] for row in answer["rows"] if row["result"] == "skipped")
    return answer


def results(answer, check):
    return {row["source"]: row["result"] for row in answer["rows"] if row["check"] == check}


def test_it_passes_and_names_nobody(daemon):
    answer = selftest(daemon.socket)
    assert answer["ok"], answer
    for check in "cpu-time", "page-faults", *["tsc"] * HAS_TSC:
        assert results(answer, check) == dict.fromkeys(["perf", "libcpc", "cpcd", "libcpc+cpcd"], "ok")
    in_hook, in_all = (only(answer["rows"], source=source)["counted"] for source in ["in the hook", "in all"])
    assert 0 < in_hook < in_all
    renamed = ["unshare", "--uts", "sh", "-c", 'hostname secret && exec "$@"', "sh"]
    table = daemon.run_cpc("selftest", wrapper=renamed)
    assert "0 failed" in table.stdout
    assert not any(name in table.stdout + table.stderr for name in ["secret", "root", str(daemon.directory)])


def test_an_ordinary_user_can_run_it(daemon):
    answer = selftest(daemon.socket, wrapper=as_user(4601))
    assert answer["ok"] and results(answer, "page-faults")["cpcd"] == "ok", answer


def test_without_a_daemon_its_checks_are_skipped(scratch):
    answer = selftest(scratch / "absent")
    assert answer["ok"] and results(answer, "cpu-time") == {"perf": "ok", "libcpc": "ok", "cpcd": "skipped"}
    assert str(scratch) not in json.dumps(answer)


@pytest.mark.parametrize("event, factor", [("cpu-time", 0.95), ("page-faults", 1.05), ("page-faults", 0)])
def test_it_fails_when_a_stand_in_miscounts(daemon, scratch, event, factor):
    class Miscounter(socketserver.BaseRequestHandler):
        """Passes each call on to the daemon, and changes one count in its answers."""

        def handle(self):
            with socket.socket(socket.AF_UNIX) as real:
                real.connect(str(daemon.socket))
                while call := self.request.recv(65536):
                    real.sendall(call)
                    text = b""
                    while not text.endswith(b"\0"):
                        text += real.recv(65536)
                    reply = json.loads(text[:-1])
                    if answer := reply["parameters"].get("answer"):
                        column = [each["name"] for each in answer["events"]].index(event)
                        for row in answer["rows"]:
                            row["counts"][column] = int(row["counts"][column] * factor)
                    if "place" in reply["parameters"]:
                        reply = {"error": "io.cpc.Counters.Busy", "parameters": {"message": "No pages here."}}
                    self.request.sendall(json.dumps(reply).encode() + b"\0")

    with socketserver.ThreadingUnixStreamServer(str(scratch / "stand-in"), Miscounter) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            answer = selftest(scratch / "stand-in")
        finally:
            server.shutdown()
    failed = [(row["check"], row["source"]) for row in answer["rows"] if row["result"] == "failed"]
    assert failed == [(event, "cpcd")]
