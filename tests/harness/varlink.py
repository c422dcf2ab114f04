"""A varlink client that shares no code with libcpc."""
import json
import socket

from .waiting import TIMEOUT


class VarlinkError(Exception):
    def __init__(self, name, parameters):
        super().__init__(f"{name}: {parameters}")
        self.name = name
        self.parameters = parameters


class Varlink:
    """One connection. A method without a dot in its name belongs to io.cpc.Counters."""

    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(TIMEOUT)
        self._unread = bytearray()
        try:
            self.socket.connect(str(path))
        except OSError:
            self.socket.close()
            raise

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def send(self, method, parameters, **flags):
        name = method if "." in method else f"io.cpc.Counters.{method}"
        self.socket.sendall(json.dumps({"method": name, "parameters": parameters, **flags}).encode() + b"\0")

    def receive(self):
        while 0 not in self._unread:
            data = self.socket.recv(1 << 20)
            if not data:
                raise ConnectionError("the daemon closed the connection")
            self._unread += data
        message, _, self._unread = self._unread.partition(b"\0")
        reply = json.loads(message)
        if "error" in reply:
            raise VarlinkError(reply["error"], reply.get("parameters", {}))
        return reply

    def call(self, method, **parameters):
        self.send(method, parameters)
        return self.receive().get("parameters", {})

    def stream(self, method, **parameters):
        """Calls with "more" and yields the parameters of each reply."""
        self.send(method, parameters, more=True)
        while True:
            reply = self.receive()
            yield reply.get("parameters", {})
            if not reply.get("continues"):
                return
