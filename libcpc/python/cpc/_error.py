"""The exception for every failure that is not the caller's misuse."""
from __future__ import annotations


class Error(Exception):
    """The message gives the cause and the cure.

    reason: the daemon's name for the error, such as "PermissionDenied", or "Unreachable" or "Unavailable"
    errno:  the system's code, where there is one
    """

    # The defaults let pickle rebuild the exception, as multiprocessing does.
    def __init__(self, message: str, reason: str = "Failed", errno: int | None = None) -> None:
        super().__init__(message)
        self.reason = reason
        self.errno = errno
