"""Running the `cpc` command."""
import json
import subprocess

from .paths import CPC, public
from .waiting import TIMEOUT


def as_user(uid, gid=None, groups=()):
    """The words that make the command after them run as another user."""
    membership = "--groups=" + ",".join(map(str, groups)) if groups else "--clear-groups"
    return ["setpriv", f"--reuid={uid}", f"--regid={uid if gid is None else gid}", membership]


def cpc_command(*args, socket=None, format=None, wrapper=()):
    """The words of a `cpc` command. `wrapper` comes before them: as_user(...), say, or unshare."""
    words = [arg if isinstance(arg, bytes) else str(arg) for arg in args]
    options = (["--socket", str(socket)] if socket else []) + (["--format", format] if format else [])
    end = words.index("--") if "--" in words else len(words)
    return [*map(str, wrapper), str(public(CPC) if wrapper else CPC), *words[:end], *options, *words[end:]]


def run_cpc(*args, socket=None, format=None, wrapper=(), **options):
    """Runs `cpc` and returns the finished process whatever its status. `options` go to subprocess.run."""
    command = cpc_command(*args, socket=socket, format=format, wrapper=wrapper)
    return subprocess.run(command, capture_output=True, **{"text": True, "timeout": TIMEOUT, **options})


def cpc_lines(*args, **options):
    """Runs `cpc --format json`, which must succeed, and returns the object on each line."""
    done = run_cpc(*args, format="json", **options)
    assert done.returncode == 0, f"{done.args} exited with {done.returncode}: {done.stderr}"
    return [json.loads(line) for line in done.stdout.split("\n") if line]


def cpc(*args, **options):
    """As cpc_lines, for a command that prints one object."""
    (answer,) = cpc_lines(*args, **options)
    return answer
