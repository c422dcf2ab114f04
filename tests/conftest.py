"""Fixtures for every tier that pytest runs."""
import contextlib

import pytest

from harness import Daemon, scratch_directory


@pytest.fixture
def scratch():
    """An empty directory that any user can read, with a path short enough for a socket."""
    with scratch_directory() as path:
        yield path


@pytest.fixture
def start_daemon():
    """Takes Daemon's arguments and returns it running. It is stopped when the test ends."""
    with contextlib.ExitStack() as stack:
        yield lambda *flags, **options: stack.enter_context(Daemon(*flags, **options))
