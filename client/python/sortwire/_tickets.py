"""Exchanges a shared buffer's ticket for its memory, over the server's Unix socket."""

import mmap
import os
import re
import socket

from sortwire._errors import NotFoundError

_PATIENCE = 5.0


def can_reach(path: str) -> bool:
    try:
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as connection:
            connection.settimeout(_PATIENCE)
            connection.connect(path)
    except OSError:
        return False
    return True


def redeem(path: str, ticket: str, size: int) -> mmap.mmap:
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
                return mmap.mmap(descriptors[0], size, mmap.MAP_SHARED | mmap.MAP_POPULATE)
            finally:
                os.close(descriptors[0])
    except OSError as error:
        raise NotFoundError(f"cannot get shared memory through {path}: {error}") from None
    raise NotFoundError(f"the server behind {path} does not know the ticket")
