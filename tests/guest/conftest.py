"""These tests run the real programs on Debian's arm64 kernel and its PMU driver, under QEMU."""
import contextlib

import pytest

from harness.guest import Guest
from harness.guest_daemon import GuestDaemon


@pytest.fixture(scope="session")
def boot():
    """Returns a guest of that shape: the last one if it fits, since a boot takes longer than most files."""
    with contextlib.ExitStack() as stack:
        last = {}

        def boot(machine):
            if last.get("machine") != machine:
                last.clear()
                stack.close()
                last.update(guest=stack.enter_context(Guest(**machine)), machine=machine)
            return last["guest"]

        yield boot


@pytest.fixture(scope="module")
def guest(request, boot):
    """Made with the file's MACHINE, the arguments of Guest. A file must leave it as it was."""
    return boot(machine_of(request.module))


def machine_of(module):
    return getattr(module, "MACHINE", {})


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: sorted(machine_of(item.module).items()))


@pytest.fixture
def start_daemon(guest):
    """Takes GuestDaemon's arguments and returns it running. It is stopped when the test ends."""
    with contextlib.ExitStack() as stack:
        yield lambda *flags, **options: stack.enter_context(GuestDaemon(guest, *flags, **options))
