"""Calls to the daemon. Each has a connection of its own, so threads and forked children share nothing."""
from __future__ import annotations

import contextlib
import json
import os
import socket
from typing import Any, Generator, Iterator, Union

from ._error import Error

SocketPath = Union[str, "os.PathLike[str]", None]

_DEFAULT_SOCKET = "/run/cpc/cpcd.sock"


def _messages(connection: socket.socket) -> Iterator[bytes]:
    pieces: list[bytes] = []
    while data := connection.recv(1 << 18):
        *ends, rest = data.split(b"\0")
        for end in ends:
            yield b"".join([*pieces, end])
            pieces = []
        pieces.append(rest)


def _refusal(method: str, sent: dict[str, Any], name: str, details: dict[str, Any]) -> Error:
    reason = name.rpartition(".")[2]
    if reason == "InvalidParameter":
        parameter = details["parameter"]
        value = f" as {sent[parameter]!r}" if parameter in sent else ""
        return Error(f"the daemon does not take {parameter!r}{value} in {method}", reason)
    return Error(details.get("message", f"the daemon answered {method} with {name}"), reason)


@contextlib.contextmanager
def understanding() -> Iterator[None]:
    """Turns the failure to read a reply of the wrong shape into an Error."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as cause:
        raise Error(f"cannot understand the daemon's reply: {cause!r}. Check that the socket is cpcd's.",
                    "Protocol") from cause


def replies(method: str, parameters: dict[str, Any], path: SocketPath, timeout: float | None,
            more: bool = True) -> Generator[dict[str, Any], None, None]:
    """Yields the parameters of each reply. Closing the generator hangs up."""
    address = os.fspath(path) if path is not None else os.environ.get("CPC_SOCKET") or _DEFAULT_SOCKET
    call = json.dumps({"method": f"io.cpc.Counters.{method}", "parameters": parameters, "more": more})
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(timeout)
            connection.connect(address)
            # A daemon that refuses the connection says why and hangs up, perhaps before the call is sent.
            with contextlib.suppress(BrokenPipeError, ConnectionResetError):
                connection.sendall(call.encode() + b"\0", socket.MSG_NOSIGNAL)
            for message in _messages(connection):
                with understanding():
                    reply = json.loads(message)
                    if "error" in reply:
                        raise _refusal(method, parameters, reply["error"], reply.get("parameters", {}))
                    answered = reply["parameters"]
                yield answered
                if not reply.get("continues"):
                    return
    except OSError as cause:
        raise Error(f"cannot ask the daemon at {address}: {cause.strerror or cause}. Check that cpcd is "
                    "running, or set CPC_SOCKET.", "Unreachable", cause.errno) from None
    raise Error(f"the daemon at {address} closed the connection. Check that cpcd is running.", "Unreachable")
