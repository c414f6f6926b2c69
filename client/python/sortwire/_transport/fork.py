"""gRPC does not survive a fork: its threads are gone in the child, and its sockets are the parent's."""

import contextlib
import ctypes
import os
import weakref
from collections.abc import Iterator
from typing import Any

_SETTING = "GRPC_ENABLE_FORK_SUPPORT"
# The process in which gRPC was started, if it has been.
_process_id: int | None = None
_connections: weakref.WeakSet[Any] = weakref.WeakSet()


def is_inherited() -> bool:
    """Whether gRPC was running before this process was forked. Calls then hang, even on new channels."""
    return _process_id is not None and _process_id != os.getpid()


@contextlib.contextmanager
def without_fork_handlers() -> Iterator[None]:
    """Unless told otherwise when it starts, gRPC handles forks itself.

    During a call, that crashes the child or cuts the parent's connections. Some versions read the setting
    as they are imported, and others as they make their first channel.
    """
    is_ours_to_set = _process_id is None and _SETTING not in os.environ
    if is_ours_to_set:
        os.environ[_SETTING] = "0"
    try:
        yield
    finally:
        if is_ours_to_set:
            os.environ.pop(_SETTING, None)


@contextlib.contextmanager
def connecting(connection: object) -> Iterator[None]:
    """It goes around the making of a channel, which a child must then leave alone."""
    global _process_id
    with without_fork_handlers():
        _process_id = os.getpid()
        _connections.add(connection)
        yield


def _abandon_connections() -> None:
    """Collecting one, even at the child's exit, would shut down the parent's socket."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(list(_connections)))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_abandon_connections)
