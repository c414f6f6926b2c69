"""Exchanges a shared buffer's ticket for its memory, over the server's Unix socket."""

import ctypes
import mmap
import os
import re
import socket

import numpy as np

from sortwire._arrays.job import BYTE, Array
from sortwire._errors import NotFoundError

_PATIENCE = 5.0
_MAP_FIXED = 0x10


def can_reach(path: str) -> bool:
    try:
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as connection:
            connection.settimeout(_PATIENCE)
            connection.connect(path)
    except OSError:
        return False
    return True


def redeem(path: str, ticket: str, size: int) -> Array:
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
                return _map(descriptors[0], size)
            finally:
                os.close(descriptors[0])
    except OSError as error:
        raise NotFoundError(f"cannot get shared memory through {path}: {error}") from None
    raise NotFoundError(f"the server behind {path} does not know the ticket")


def _map(descriptor: int, size: int) -> Array:
    """Python's own mapping of a file keeps a descriptor open, so this puts the file over an anonymous one."""
    memory = np.frombuffer(mmap.mmap(-1, size), BYTE)
    start, flags = memory.ctypes.data, mmap.MAP_SHARED | mmap.MAP_POPULATE | _MAP_FIXED
    system_mmap = ctypes.CDLL(None, use_errno=True).mmap
    system_mmap.restype = ctypes.c_void_p
    system_mmap.argtypes = (ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long)
    if os.fstat(descriptor).st_size != size:
        raise OSError("the server's file has another size than its buffer")
    if system_mmap(start, size, mmap.PROT_READ | mmap.PROT_WRITE, flags, descriptor, 0) != start:
        raise OSError(os.strerror(ctypes.get_errno()))
    return memory
