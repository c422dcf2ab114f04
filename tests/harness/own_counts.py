"""Reads a thread's totals through the library. tests/programs/own_counts.cpp has its verbs."""
from .guest import GuestProcess
from .program import Program


class Verbs:
    def attempt(self, *words):
        """The answer, which may have an `error`."""
        self.send(" ".join(map(str, words)) + "\n")
        return self.read()

    def do(self, *words):
        answer = self.attempt(*words)
        assert "error" not in answer, answer
        return answer

    def total(self, event):
        return self.do("read")["totals"][event]

    def error(self, *words):
        return self.attempt(*words).get("error")


class OwnCounts(Verbs, Program):
    def __init__(self, daemon, wrapper=()):
        super().__init__("own_counts", wrapper=["env", f"CPC_SOCKET={daemon.socket}", *wrapper])
        self.own_pid = self.read()["pid"]

    def send(self, line):
        self.process.stdin.write(line.encode())


class GuestOwnCounts(Verbs, GuestProcess):
    def __init__(self, daemon, wrapper=()):
        super().__init__(daemon.guest, ["env", f"CPC_SOCKET={daemon.socket or ''}", *wrapper, "own_counts"])
        self.own_pid = self.read()["pid"]

    def send(self, line):
        self._guest.write(f"{self._directory}/in", line)
