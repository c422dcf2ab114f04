"""Running the programs of tests/programs, which print their own measurements as lines of JSON."""
import json
import select
import subprocess

from .paths import BUILD, public
from .waiting import TIMEOUT


def program_path(name):
    """The path of a program, which any user may run."""
    return public(BUILD / "tests/programs" / name)


class Program:
    """A running program, killed if it outlives `with`. One that pauses goes on when it reads a line."""

    def __init__(self, name, *args, wrapper=()):
        words = [*wrapper, program_path(name), *args]
        self.process = subprocess.Popen([word if isinstance(word, bytes) else str(word) for word in words],
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.pid = self.process.pid

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.process:
            self.process.kill()

    def read(self, timeout=TIMEOUT):
        ready, _, _ = select.select([self.process.stdout], [], [], timeout)
        assert ready, f"{self.process.args} printed nothing in {timeout} s"
        line = self.process.stdout.readline()
        assert line, f"{self.process.args} exited with {self.process.wait(TIMEOUT)}"
        return json.loads(line)

    def resume(self):
        self.process.stdin.write(b"\n")

    def finish(self):
        self.process.stdin.close()
        assert self.process.wait(TIMEOUT) == 0, f"{self.process.args} exited with {self.process.returncode}"


def run_program(name, *args, wrapper=(), timeout=TIMEOUT):
    """Runs a program to its end and returns its first line."""
    with Program(name, *args, wrapper=wrapper) as running:
        report = running.read(timeout)
        running.finish()
        return report
