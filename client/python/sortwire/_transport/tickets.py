"""Exchanges a shared buffer's ticket for its memory, over the server's Unix socket."""

import ctypes
import mmap
import os
import re
import socket
import threading
import weakref

import numpy as np

from sortwire._arrays.job import BYTE, Array
from sortwire._errors import NotFoundError

_PATIENCE = 5.0
_MAP_FIXED, _MAP_NORESERVE = 0x10, 0x4000
_MREMAP_TO_ADDRESS = 3


class SharedMemory:
    """A file's pages, which can be taken out of the reach of others who map it."""

    def __init__(self, descriptor: int, size: int) -> None:
        if os.fstat(descriptor).st_size != size:
            raise OSError("the server's file has another size than its buffer")
        # Python's own mapping of a file keeps a descriptor open, so the file goes over an anonymous one.
        self.array: Array = np.frombuffer(mmap.mmap(-1, size), BYTE)
        self.is_withdrawn = False
        self._lock = threading.Lock()
        access = mmap.PROT_READ | mmap.PROT_WRITE
        flags = mmap.MAP_SHARED | mmap.MAP_POPULATE | _MAP_FIXED
        _system("mmap", self.array.ctypes.data, size, access, flags, descriptor, 0)
        # It takes the other's place in `withdraw`, and costs no memory until then.
        self._private = _system("mmap", 0, size, access, mmap.MAP_PRIVATE | _MAP_NORESERVE, descriptor, 0)
        self._unmap = weakref.finalize(self, _system, "munmap", self._private, size)

    def withdraw(self, destination: Array) -> None:
        """Makes the bytes this process's own, at the same addresses, and zeroes a job's destination there.

        A private mapping shows the file's page until that is written to, so other threads lose nothing.
        """
        self.is_withdrawn, size = True, len(self.array)
        with self._lock:
            if self._unmap.detach():
                _system("mremap", self._private, size, size, _MREMAP_TO_ADDRESS, self.array.ctypes.data)
        destination.fill(0)


def _system(name: str, *arguments: int) -> int:
    function = getattr(ctypes.CDLL(None, use_errno=True), name)
    function.restype = ctypes.c_long
    if (result := function(*map(ctypes.c_long, arguments))) == -1:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return int(result)


def can_reach(path: str) -> bool:
    try:
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as connection:
            connection.settimeout(_PATIENCE)
            connection.connect(path)
    except OSError:
        return False
    return True


def redeem(path: str, ticket: str, size: int) -> SharedMemory:
    # The server chose the path, and must not be able to say whatever it likes to another program's socket.
    if not re.fullmatch("[0-9a-f]{32}", ticket):
        raise NotFoundError("the server's ticket is malformed")
    try:
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as connection:
            connection.settimeout(_PATIENCE)
            connection.connect(path)
            connection.send(ticket.encode(), socket.MSG_NOSIGNAL)
            _, descriptors, _, _ = socket.recv_fds(connection, 1, 1)
        if descriptors:
            try:
                return SharedMemory(descriptors[0], size)
            finally:
                os.close(descriptors[0])
    except OSError as error:
        raise NotFoundError(f"cannot get shared memory through {path}: {error}") from None
    raise NotFoundError(f"the server behind {path} does not know the ticket")
