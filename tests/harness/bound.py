"""Running tests/programs/bound, whose steps are calls of <libcpc.h>."""
import json
import subprocess

from .waiting import TIMEOUT
from .program import program_path


def through(daemon):
    """The words that make the command after them use that daemon, or none."""
    return ["env", f"CPC_SOCKET={daemon.socket if daemon else '/nonexistent'}"]


def only_through(daemon):
    """As `through`, and the command may not use perf events instead."""
    return [*through(daemon), "CPC_SOURCE=daemon"]


def reports_in(printed):
    return [json.loads(line) for line in printed.splitlines()[1:]]


def run_bound(requests, steps, wrapper):
    """Returns what the steps printed."""
    words = [*wrapper, program_path("bound"), requests, *steps.split()]
    return reports_in(subprocess.check_output(list(map(str, words)), text=True, timeout=TIMEOUT))
