"""Many connections at once, as several users."""
import contextlib
import os
import resource

import pytest

from .varlink import VarlinkError

ALICE, BOB = 42041, 42042
needs_users = pytest.mark.skipif(os.geteuid() != 0, reason="connecting as other users takes root")


class Crowd(contextlib.ExitStack):
    """Closes its connections at the end of `with`."""

    def __init__(self, daemon):
        super().__init__()
        self.daemon = daemon
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))

    def connect(self, uid):
        return self.enter_context(self.daemon.connect(uid))


def over_limit(words):
    """The block must be refused with LimitExceeded, in a message that matches `words`."""
    return pytest.raises(VarlinkError, match=f"LimitExceeded.*{words}")
