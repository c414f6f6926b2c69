"""Imports on first use that a fork cannot leave half done, which would hang the child."""

# It and `logging` take locks before a fork too. Hooks run in reverse order, so ours must be the later one.
import concurrent.futures.thread  # noqa: F401
import importlib
import os
import threading
from types import ModuleType

_importing = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_importing.acquire, after_in_parent=_importing.release, after_in_child=_importing.release
    )


def load(name: str) -> ModuleType:
    with _importing:
        return importlib.import_module(name)
