"""A daemon on scratch state."""
import contextlib
import json
import os
import signal
import subprocess

from . import client
from .paths import CPCD, scratch_directory
from .varlink import Varlink
from .waiting import TIMEOUT, wait_until


class Daemon:
    """Runs inside a `with` block, at whose end it must stop cleanly unless the test has ended it.

    binary:   another program that takes cpcd's flags
    stdin:    subprocess.PIPE makes `process.stdin` a pipe of bytes
    wrapper:  words to put before the command, such as unshare's
    interval: the value of --interval, or None to pass none
    """

    def __init__(self, *flags, binary=CPCD, stdin=subprocess.DEVNULL, wrapper=(), interval="500ms", env=None):
        self.flags = [*flags, *(["--interval", interval] if interval and "--interval" not in flags else [])]
        self.binary = binary
        self.wrapper = wrapper
        self.process = None
        self._options = {"stdin": stdin, "env": env}
        self._cleanup = contextlib.ExitStack()
        self.directory = self._cleanup.enter_context(scratch_directory())
        self.socket = self.directory / "cpcd.sock"
        self.state_dir = self.directory / "state"
        self.database = self.state_dir / "cpc.db"
        self._log = self.directory / "log"

    def __enter__(self):
        self._cleanup.callback(self.kill)
        try:
            self.start()
        except BaseException:
            self._cleanup.close()
            raise
        return self

    def __exit__(self, *_):
        with self._cleanup:
            if self.process:
                print(f"The daemon's log:\n{self.log}")
                self.stop()

    @property
    def log(self):
        """All that the daemon has printed, across restarts."""
        return self._log.read_text(errors="replace")

    def start(self, wait=True):
        # The death signal keeps a test run that is itself killed from leaving a daemon behind.
        command = ["setpriv", "--pdeathsig=KILL", *self.wrapper, self.binary,
                   "--socket", self.socket, "--state-dir", self.state_dir, *self.flags]
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(
                list(map(str, command)), stdout=log, stderr=log, start_new_session=True, **self._options)
        if wait:
            wait_until(self._accepts, "the daemon's socket")

    def _accepts(self):
        self._assert_running()
        try:
            with self.connect():
                return True
        except (FileNotFoundError, ConnectionRefusedError):
            return False

    def _assert_running(self):
        assert self.process.poll() is None, f"the daemon exited with {self.process.returncode}:\n{self.log}"

    def _end(self, signal_number):
        if self.process.poll() is None:
            # The whole group, since a wrapper may stand between this process and the daemon.
            os.killpg(self.process.pid, signal_number)
        if self.process.stdin:
            with contextlib.suppress(BrokenPipeError):
                self.process.stdin.close()
        status = self.process.wait(TIMEOUT)
        self.process = None
        return status

    def stop(self):
        status = self._end(signal.SIGTERM)
        assert status == 0, f"the daemon exited with {status}:\n{self.log}"

    def kill(self):
        if self.process:
            self._end(signal.SIGKILL)

    def restart(self):
        self.stop()
        self.start()

    def connect(self, uid=None):
        """With `uid`, which takes root, the kernel tells the daemon that the connection is that user's."""
        if uid is None:
            return Varlink(self.socket)
        os.seteuid(uid)
        try:
            return Varlink(self.socket)
        finally:
            os.seteuid(0)

    def run_cpc(self, *args, **options):
        return client.run_cpc(*args, socket=self.socket, **options)

    def cpc(self, *args, **options):
        return client.cpc(*args, socket=self.socket, **options)

    def cpc_lines(self, *args, **options):
        return client.cpc_lines(*args, socket=self.socket, **options)

    def rows(self, *args, **options):
        return self.cpc(*args, **options)["rows"]

    def rollups(self):
        self._assert_running()
        with self.connect() as connection:
            return connection.call("GetStatus")["status"]["rollups"]

    def wait_for_rollup(self, count=None):
        """Waits until there have been `count` rollups; by default, until all that has happened is in one."""
        # The next rollup may have been cut already, so only the one after it is sure to cover the present.
        target = self.rollups() + 2 if count is None else count
        wait_until(lambda: self.rollups() >= target, f"rollup {target}")

    def cpc_run(self, *command, wrapper=(), status=0, **options):
        """Runs `cpc run`. Returns its answer and the lines of JSON that the command printed."""
        with scratch_directory() as directory:
            directory.chmod(0o777)
            output = directory / "answer"
            done = self.run_cpc("run", "--output", output, "--", *command, format="json", wrapper=wrapper,
                                **options)
            assert done.returncode == status, f"cpc run exited with {done.returncode}: {done.stderr}"
            return json.loads(output.read_text()), [json.loads(line) for line in done.stdout.splitlines()]
