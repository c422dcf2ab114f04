"""Runs the commands in a guide's own text.

A ```console block has commands after `$ `, each with the output that the guide shows. Any other block is a
file, named after its language as in ```toml shares.toml. With CPC_PASTE=1, what a scripted host prints is
written into the guide instead of being compared with it.
"""
import contextlib
import dataclasses
import os
import re
import subprocess

from .client import as_user, run_cpc
from .paths import CPC, SOURCE, public, scratch_directory
from .waiting import TIMEOUT

BLOCK = re.compile(r"^```(\S*) ?(.*?)\n(.*?)^```$", re.M | re.S)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ |```).*\n)*)", re.M)
# tests/package/test_archive.py tries these, and holds every guide to the same text for them.
INSTALLATION = ["sudo scripts/package", "tar -xf ", "-linux-x86_64/install"]
# A table has these only where the machine counts them, or where they are large.
OPTIONAL_COLUMNS = {"TSC", "TSC/s", "WAIT", "INTERRUPTS", "%IRQ", "STEAL", "%STEAL", "SYSTEM", "%SYS"}
USER = 4201


@dataclasses.dataclass
class Command:
    line: str
    shown: str


class Guide(contextlib.ExitStack):
    """At the end of `with`, each command must have been run or left out, and each file must have been used.

    scripted: the output must equal the guide's, and otherwise have its headings
    swaps:    text in commands and files, and what stands for it here, such as a date for "last month"
    """

    def __init__(self, name, daemon=None, *, scripted=False, swaps=None):
        super().__init__()
        self.path = SOURCE / f"docs/guides/{name}.md"
        self.scripted, self.swaps = scripted, dict(swaps or {})
        self.env = {"CPC_SOCKET": str(daemon.socket) if daemon else "/nonexistent", "TZ": "UTC"}
        self.text = self.path.read_text()
        self.commands, self.files = [], {}
        for language, file, body in BLOCK.findall(self.text):
            assert body.startswith("$ ") if language == "console" else file, f"no test can read {body}"
            if file:
                self.files[file] = body
            else:
                self.commands += [Command(*found) for found in COMMAND.findall(body)]

    def __enter__(self):
        self._check_prose()
        self.directory = self.enter_context(scratch_directory())
        self.directory.chmod(0o777)
        return self

    def __exit__(self, error, *details):
        super().__exit__(error, *details)
        left = [command.line for command in self.commands] + list(self.files)
        assert error or not left, f"{self.path.name} has these, which no test has tried: {left}"

    def _check_prose(self):
        """Sentences may name a command of cpc or a flag that a block has, and hold no command line."""
        prose = BLOCK.sub("", self.text)
        assert not re.search(r"(?m)^ {4}|```", prose), "a block is indented, or not closed"
        for words in map(str.split, re.findall(r"`([^`]+)`", re.sub(r"(?m)^\|.*", "", prose))):
            if words[0] == "cpc" and len(words) == 2:
                assert run_cpc(words[1], "--help").returncode == 0, words
            elif len(words) > 1 or words[0].startswith("--"):
                assert any(" ".join(words) in command.line for command in self.commands), words
        for target in re.findall(r"\]\((?!https:)([^)#]+)", prose):
            assert (self.path.parent / target).exists(), target

    def swapped(self, text):
        for old, new in self.swaps.items():
            text = text.replace(old, str(new))
        return text

    def take(self, part):
        """The first command that is left and has that text, for the caller to try in its own way."""
        found = [command for command in self.commands if part in command.line]
        assert found, f"{self.path.name} has no further command with {part!r}"
        self.commands.remove(found[0])
        return found[0]

    def leave_out(self, part, reason):
        command = self.take(part)
        assert not command.shown, "the output of a command that is not run cannot be checked"
        print(f"Not run, since {reason}: {command.line}")
        return command.line

    def leave_out_installation(self):
        for part in INSTALLATION:
            self.leave_out(part, "the package tier runs it")

    def write(self, name):
        """Makes one of the guide's files, and returns its text."""
        text = self.swapped(self.files.pop(name))
        (self.directory / os.path.basename(name)).write_text(text)
        return text

    def run(self, part, *, says=None, status=0, root=False):
        """Returns the output. Without sudo or `root`, an ordinary user runs the command.

        The pattern `says` must be both in the output and in the guide's.
        """
        command = self.take(part)
        user = [] if root or command.line.startswith("sudo ") else as_user(USER)
        env = {**os.environ, "PATH": f"{public(CPC).parent}:{os.environ['PATH']}", **self.env}
        line = self.swapped(command.line.removeprefix("sudo "))
        done = subprocess.run([*user, "sh", "-c", line], cwd=self.directory, env=env, text=True,
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                              timeout=3 * TIMEOUT)
        assert done.returncode == status, f"{line} exited with {done.returncode}:\n{done.stdout}"
        self.check(command, done.stdout, says)
        return done.stdout

    def check(self, command, output, says=None):
        if command.shown and self.scripted:
            if os.environ.get("CPC_PASTE"):
                self.paste(command, output)
            assert output == command.shown, command.line
        for heading in re.findall(r"(?m)^ *[A-Z%][A-Z0-9%/s -]+$", command.shown):
            columns = [re.escape(word) for word in heading.split() if word not in OPTIONAL_COLUMNS]
            assert re.search(" .*".join(columns), output), f"{command.line} lacks {heading}:\n{output}"
        for text in (output, command.shown or output) if says else ():
            assert re.search(says, text, re.M), f"{command.line} does not say {says!r}:\n{text}"

    def paste(self, command, output):
        self.text = self.text.replace(*(f"$ {command.line}\n{text}" for text in (command.shown, output)), 1)
        self.path.write_text(self.text)
        command.shown = output


def row_of(output, name):
    """The cells of the row that begins with `name`, by their headings, in a table without empty cells."""
    rows = [re.split(r"  +", line.strip()) for line in output.splitlines()]
    headings = next(row for row in rows if len(row) > 1 and row[0].isupper())
    (cells,) = (row for row in rows if row[0] == name)
    return dict(zip(headings, cells))
