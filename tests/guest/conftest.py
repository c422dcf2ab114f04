"""These tests run the real programs on Debian's arm64 kernel and its PMU driver, under QEMU."""
import contextlib

import pytest

from harness.guest import Guest
from harness.guest_daemon import GuestDaemon


@pytest.fixture(scope="module")
def guest(request):
    """One boot for each file, with the arguments of Guest that the file's MACHINE gives."""
    with Guest(**getattr(request.module, "MACHINE", {})) as running:
        yield running


@pytest.fixture
def start_daemon(guest):
    """Takes GuestDaemon's arguments and returns it running. It is stopped when the test ends."""
    with contextlib.ExitStack() as stack:
        yield lambda *flags, **options: stack.enter_context(GuestDaemon(guest, *flags, **options))
