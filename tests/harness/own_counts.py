"""A process that reads a thread's totals through the library. tests/scenario/own_counts.cpp has its verbs."""
from .workload import Workload


class OwnCounts(Workload):
    def __init__(self, daemon, wrapper=()):
        super().__init__("../scenario/own-counts", wrapper=["env", f"CPC_SOCKET={daemon.socket}", *wrapper])
        self.own_pid = self.read()["pid"]

    def attempt(self, *words):
        """The answer, which may have an `error`."""
        self.process.stdin.write(" ".join(map(str, words)).encode() + b"\n")
        return self.read()

    def do(self, *words):
        answer = self.attempt(*words)
        assert "error" not in answer, answer
        return answer

    def total(self, event):
        return self.do("read")["totals"][event]
