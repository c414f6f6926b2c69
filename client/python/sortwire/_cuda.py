"""The few calls of the CUDA driver that no array library makes for us."""

import contextlib
import ctypes
import functools
from collections.abc import Iterator


@functools.cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def _call(function: str, *arguments: object) -> None:
    if status := getattr(_driver(), function)(*arguments):
        raise RuntimeError(f"the CUDA driver's {function} failed with error {status}")


@functools.cache
def _primary_context(ordinal: int) -> ctypes.c_void_p:
    """Every array library works in this one."""
    device, context = ctypes.c_int(), ctypes.c_void_p()
    _call("cuInit", 0)
    _call("cuDeviceGet", ctypes.byref(device), ordinal)
    _call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
    return context


@contextlib.contextmanager
def using(ordinal: int) -> Iterator[None]:
    """Makes a GPU current on this thread."""
    _call("cuCtxPushCurrent_v2", _primary_context(ordinal))
    try:
        yield
    finally:
        _call("cuCtxPopCurrent_v2", None)


def copy(destination: int, source: int, size: int, stream: int) -> None:
    """Either address may be the host's."""
    _call("cuMemcpyAsync", *map(ctypes.c_void_p, (destination, source, size, stream)))


def wait_for(stream: int) -> None:
    _call("cuStreamSynchronize", ctypes.c_void_p(stream))
