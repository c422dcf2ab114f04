"""cpcd and cpc inside a Guest, with the methods that Daemon has on the host."""
import json

from .guest import GUEST_TIMEOUT
from .waiting import wait_until


class GuestClient:
    """Talks to a daemon that is already running; without `socket`, to the installed service."""

    def __init__(self, guest, socket=None):
        self.guest = guest
        self.socket = socket

    def run_cpc(self, *args, format=None, wrapper=()):
        options = ["--socket", self.socket] if self.socket else []
        options += ["--format", format] if format else []
        return self.guest.run(*wrapper, "cpc", *options, *args)

    def output(self, *args, **options):
        """What a `cpc` command prints. It must succeed."""
        done = self.run_cpc(*args, **options)
        assert done.returncode == 0, f"{done.args} exited with {done.returncode}: {done.stderr}"
        return done.stdout

    def cpc_lines(self, *args, **options):
        return [json.loads(line) for line in self.output(*args, format="json", **options).split("\n") if line]

    def cpc(self, *args, **options):
        (answer,) = self.cpc_lines(*args, **options)
        return answer

    def rows(self, *args, **options):
        return self.cpc(*args, **options)["rows"]

    def cpc_run(self, *command, **options):
        """Runs `cpc run`. Returns its answer and the lines of JSON that the command printed."""
        *reports, answer = self.cpc_lines("run", "--", *command, **options)
        return answer, reports

    def wait_for_status(self, condition, what):
        """Returns the first status for which condition(status) holds."""
        return wait_until(lambda: condition(status := self.cpc("status")) and status, what, GUEST_TIMEOUT)

    def wait_for_rollup(self):
        """Waits until all that has happened is in a rollup, and returns the status."""
        target = self.cpc("status")["rollups"] + 2
        return self.wait_for_status(lambda status: status["rollups"] >= target, f"rollup {target}")


class GuestDaemon(GuestClient):
    """Runs inside a `with` block, at whose end it must stop cleanly unless the test has ended it."""

    def __init__(self, guest, *flags, wrapper=(), interval="200ms"):
        self.directory = guest.new_directory()
        super().__init__(guest, f"{self.directory}/cpcd.sock")
        self.flags = [*flags, "--interval", interval]
        self.wrapper = wrapper
        self.process = None

    def __enter__(self):
        try:
            self.start()
        except TimeoutError:
            # The next test may get the same guest.
            self.kill()
            raise
        return self

    def __exit__(self, *_):
        if self.process:
            print(f"The daemon's log:\n{self.process.log}")
            self.stop()

    def start(self):
        self.process = self.guest.start(*self.wrapper, "cpcd", "--socket", self.socket,
                                        "--state-dir", f"{self.directory}/state", *self.flags)
        wait_until(self._answers, "the daemon's socket", GUEST_TIMEOUT)

    def _answers(self):
        self.process.assert_running()
        # Asking is slow under emulation, so the socket's file comes first.
        exists = self.guest.run("test", "-S", self.socket).returncode == 0
        return exists and self.run_cpc("status").returncode == 0

    def stop(self):
        process, self.process = self.process, None
        status = process.end("TERM")
        assert status == 0, f"the daemon exited with {status}:\n{process.log}"

    def kill(self):
        process, self.process = self.process, None
        process.end("KILL")
