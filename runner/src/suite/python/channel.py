"""The socket to the runner. A message is a 4-byte length, then JSON."""

import array
import json
import os
import socket
import struct
import sys

# Python keeps a byte that is not UTF-8 as a lone surrogate, and the runner as a private-use character.
TO_RUNNER = {0xDC00 + byte: 0x10FF00 + byte for byte in range(128, 256)}
FROM_RUNNER = {ours: pythons for pythons, ours in TO_RUNNER.items()}


class Refusal(Exception):
    """A fault with a complete message."""


class Channel:
    def __init__(self, descriptor):
        os.set_inheritable(descriptor, False)
        self.socket = socket.socket(fileno=descriptor)

    def _read(self, size):
        data = bytearray()
        while len(data) < size:
            more = self.socket.recv(size - len(data))
            if not more:
                raise EOFError
            data += more
        return data

    def receive(self):
        return json.loads(self._read(struct.unpack("<I", self._read(4))[0]).decode().translate(FROM_RUNNER))

    def receive_channel(self):
        """The next channel that the runner hands over, or None once the run has ended."""
        descriptors = array.array("i")
        _, control, _, _ = self.socket.recvmsg(1, socket.CMSG_LEN(descriptors.itemsize))
        if not control:
            return None
        descriptors.frombytes(control[0][2])
        return Channel(descriptors[0])

    def send(self, message):
        flush()
        data = json.dumps(message, ensure_ascii=False, default=os.fspath).translate(TO_RUNNER).encode(errors="replace")
        self.socket.sendall(struct.pack("<I", len(data)) + data)


def flush():
    for stream in sys.stdout, sys.stderr:
        try:
            stream.flush()
        except (AttributeError, OSError):
            pass  # The runner reports a closed output itself.
