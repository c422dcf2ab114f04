"""libcpc's handles, sets and buffers, through ctypes. Each object frees its pointer when it is collected."""
from __future__ import annotations

import ctypes
import errno
import functools
import os
import threading
import weakref
from ctypes import c_char_p, c_int, c_size_t, c_uint, c_uint64, c_void_p
from typing import Any, Sequence

from ._error import Error

_SONAME = "libcpc.so.0"
_CPC_VER_CURRENT = 2
_CPC_COUNT_USER = 2
_CPC_COUNT_SYSTEM = 4

# The last argument is a va_list, which x86-64 and arm64 both pass as an address.
_Handler = ctypes.CFUNCTYPE(None, c_char_p, c_int, c_void_p, c_void_p)

# The result and the arguments of each function.
_SIGNATURES: dict[str, tuple[Any, list[Any]]] = {
    "cpc_open": (c_void_p, [c_int]),
    "cpc_seterrhndlr": (c_int, [c_void_p, _Handler]),
    "cpc_set_create": (c_void_p, [c_void_p]),
    "cpc_set_destroy": (c_int, [c_void_p, c_void_p]),
    "cpc_set_add_request": (c_int, [c_void_p, c_void_p, c_char_p, c_uint64, c_uint, c_uint, c_void_p]),
    "cpc_bind_curlwp": (c_int, [c_void_p, c_void_p, c_uint]),
    "cpc_unbind": (c_int, [c_void_p, c_void_p]),
    "cpc_set_source": (c_char_p, [c_void_p, c_void_p]),
    "cpc_set_sample": (c_int, [c_void_p, c_void_p, c_void_p]),
    "cpc_buf_create": (c_void_p, [c_void_p, c_void_p]),
    "cpc_buf_destroy": (c_int, [c_void_p, c_void_p]),
    "cpc_buf_get": (c_int, [c_void_p, c_void_p, c_int, c_void_p]),
    "vsnprintf": (c_int, [c_char_p, c_size_t, c_void_p, c_void_p]),
}

# `message` is what libcpc last told this thread's error handler.
_complaint = threading.local()


def _failure(reason: str) -> Error:
    code = ctypes.get_errno()
    message = vars(_complaint).pop("message", os.strerror(code))
    # libcpc's remedy names a flag that Python's callers do not have.
    message = message.replace("CPC_COUNT_USER alone", 'User mode alone, as in "page-faults:u",')
    return Error(message, "PermissionDenied" if code in (errno.EACCES, errno.EPERM) else reason, code)


class _Handle:
    """Never closed, since threads may still be counting when the interpreter exits."""

    def __init__(self) -> None:
        try:
            self.library = ctypes.CDLL(_SONAME, use_errno=True)
            for name, (result, arguments) in _SIGNATURES.items():
                function = getattr(self.library, name)
                function.restype, function.argtypes = result, arguments
        except (OSError, AttributeError) as cause:
            raise Error(f"cannot load libcpc: {cause}. Install the package libcpc0, or add the folder of "
                        f"{_SONAME} to LD_LIBRARY_PATH.", "Unavailable") from None
        self.address = self.library.cpc_open(_CPC_VER_CURRENT)
        if not self.address:
            raise _failure("Failed")
        self._handler = _Handler(self._keep_complaint)
        self.library.cpc_seterrhndlr(self.address, self._handler)

    def _keep_complaint(self, function: bytes, subcode: int, form: int, arguments: int) -> None:
        text = ctypes.create_string_buffer(4096)
        self.library.vsnprintf(text, len(text), form, arguments)
        _complaint.message = text.value.decode(errors="replace").strip()

    def free_with(self, owner: object, function: Any, address: int | None) -> None:
        """Takes the result of a call that creates an object, which then lives as long as `owner`."""
        if not address:
            raise _failure("Failed")
        weakref.finalize(owner, function, self.address, address).atexit = False


# Threads that race may each open a handle, which is harmless: a set keeps the handle that made it.
_shared_handle = functools.lru_cache(maxsize=None)(_Handle)


def _modes_of(event: str) -> int:
    one_mode = {":u": _CPC_COUNT_USER, ":k": _CPC_COUNT_SYSTEM}
    return one_mode.get(event[-2:], _CPC_COUNT_USER | _CPC_COUNT_SYSTEM)


class BoundSet:
    """Counts the calling thread, until `unbind` or collection."""

    def __init__(self, events: Sequence[str]) -> None:
        self.events = events
        self.handle = handle = _shared_handle()
        library = handle.library
        self.address = library.cpc_set_create(handle.address)
        handle.free_with(self, library.cpc_set_destroy, self.address)
        for event in events:
            if library.cpc_set_add_request(handle.address, self.address, os.fsencode(event), 0,
                                           _modes_of(event), 0, None) < 0:
                raise _failure("Unavailable")
        if library.cpc_bind_curlwp(handle.address, self.address, 0) != 0:
            raise _failure("Unavailable")
        self.source: str = (library.cpc_set_source(handle.address, self.address) or b"").decode()

    def unbind(self) -> None:
        """Frees the counters. The set outlives its buffers, so a late sample fails and does not crash."""
        self.handle.library.cpc_unbind(self.handle.address, self.address)


class Buffer:
    """One sample of a set."""

    def __init__(self, bound: BoundSet) -> None:
        self._bound = bound
        handle = bound.handle
        self._address = handle.library.cpc_buf_create(handle.address, bound.address)
        handle.free_with(self, handle.library.cpc_buf_destroy, self._address)
        self._sample = handle.library.cpc_set_sample
        self._arguments = tuple(map(c_void_p, (handle.address, bound.address, self._address)))

    def sample(self) -> None:
        if self._sample(*self._arguments) != 0:
            raise _failure("NotCounted")

    def __getitem__(self, event: str) -> int:
        handle, value = self._bound.handle, c_uint64()
        index = self._bound.events.index(event)
        if handle.library.cpc_buf_get(handle.address, self._address, index, ctypes.byref(value)) != 0:
            raise _failure("Failed")
        return value.value
