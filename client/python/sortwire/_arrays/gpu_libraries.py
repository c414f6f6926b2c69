"""The adapters of CuPy and JAX."""

import contextlib
import ctypes
import functools
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from sortwire import _cuda
from sortwire._arrays.job import Array, memory_at
from sortwire._arrays.library import Device, Library, Runnable
from sortwire._arrays.options import Options


class _CuPy(Library):
    @property
    def module(self) -> Any:
        return sys.modules["cupy"]

    integer_module = module
    transposes_slowly = True

    def sort(self, keys: list[Any], *arguments: Any) -> tuple[list[Any], Any]:
        with keys[0].device:
            return super().sort(keys, *arguments)

    def device_of(self, array: Any) -> Device:
        return int(array.device.id)

    def allocator(self, shape: tuple[int, ...], dtype: Any, device: Device) -> Callable[[], Any]:
        return functools.partial(self.module.empty, shape, dtype)

    def is_contiguous(self, array: Any) -> bool:
        return bool(array.flags.c_contiguous)

    def address_of(self, array: Any) -> int:
        return int(array.data.ptr)

    def stream(self, device: int) -> int:
        return int(self.module.cuda.get_current_stream().ptr)

    def callers_state(self, array: Any) -> contextlib.AbstractContextManager[Any]:
        return _working_on(array.device, self.module.cuda.get_current_stream(array.device.id))

    def to_numpy(self, array: Any) -> Array:
        return self.module.asnumpy(array)  # type: ignore[no-any-return]

    def from_numpy(self, array: Array, device: Device, dtype: Any = None) -> Any:
        with self.module.cuda.Device(device):
            return self.module.asarray(super().from_numpy(array, device, dtype), blocking=True)

    def assign(self, out: Any, result: Any) -> None:
        with out.device:
            super().assign(out, result)

    def integers(self, value: Any, name: str, device: Device) -> Any:
        if isinstance(value, self.module.ndarray) and value.device.id == device and value.dtype.kind == "i":
            return value.astype(np.int64, order="C", copy=False)
        return self.from_numpy(super().integers(self.to_numpy(value), name, device), device)


@contextlib.contextmanager
def _working_on(device: Any, stream: Any) -> Iterator[None]:
    with device, stream:
        yield


class _DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_size_t),
        ("device_rank_and_type", ctypes.c_int32 * 4),
        ("shape", ctypes.c_void_p),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


_open_capsule = ctypes.PYFUNCTYPE(ctypes.POINTER(_DLTensor), ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_DLPACK_HOST, _DLPACK_CUDA = 1, 2


def _look_up(array: Any) -> tuple[int, bool]:
    """Asks DLPack for a JAX array's address, and for whether it is contiguous."""
    capsule = array.block_until_ready().__dlpack__()
    tensor = _open_capsule(capsule, b"dltensor").contents
    is_contiguous, stride = True, 1
    for i in reversed(range(array.ndim if tensor.strides and array.size else 0)):
        is_contiguous &= array.shape[i] == 1 or tensor.strides[i] == stride
        stride *= array.shape[i]
    return int(tensor.data + tensor.byte_offset), is_contiguous


def _widest_integer() -> str:
    return str(sys.modules["jax.dtypes"].canonicalize_dtype(np.int64).name)


class _Jax(Library):
    """JAX does not share its stream, so a call waits for its inputs and for its own end.

    A result is filled in place, before anything else can have seen it. JAX may have no 64-bit type, so NumPy
    holds the integers.
    """

    @property
    def module(self) -> Any:
        return sys.modules["jax.numpy"]

    def run(self, plan: Runnable, arrays: list[Any]) -> None:
        if plan.device is None:
            return super().run(plan, arrays)
        with _cuda.using(plan.device):
            job, new_scratch = plan.prepared()
            scratch = new_scratch and new_scratch()
            job.enqueue(map(self.address_of, arrays), self.address_of(scratch) if new_scratch else 0, 0)
            _cuda.wait_for(0)

    def device_of(self, array: Any) -> Device:
        kind, number = array.__dlpack_device__()
        return int(number) if kind == _DLPACK_CUDA else None

    def _jax_device(self, device: Device) -> Any:
        candidates = sys.modules["jax"].local_devices(backend="cpu" if device is None else "gpu")
        return next(one for one in candidates if device in (None, one.local_hardware_id))

    def allocator(self, shape: tuple[int, ...], dtype: Any, device: Device) -> Callable[[], Any]:
        return functools.partial(self.module.zeros, shape, dtype, device=self._jax_device(device))

    def count_allocator(self, shape: tuple[int, ...], device: Device) -> Callable[[], Any]:
        if _widest_integer() == "int64":
            return super().count_allocator(shape, device)
        return self.allocator((*shape, 2), np.int32, device)

    def counts_in(self, room: Any) -> Any:
        return room if room.itemsize == 8 else room[..., 0]

    def is_contiguous(self, array: Any) -> bool:
        return _look_up(array)[1]

    def moved(self, array: Any, source: int, destination: int) -> Any:
        moved = self.module.moveaxis(array, source, destination)
        # An array of one dimension has only one layout.
        return moved if self.is_contiguous(moved) else moved.reshape(-1).reshape(moved.shape)

    def address_of(self, array: Any) -> int:
        if isinstance(array, np.ndarray):
            return super().address_of(array)
        address, is_contiguous = _look_up(array)
        if not is_contiguous:
            raise RuntimeError("JAX gave an array a layout other than its default, so it cannot be sorted")
        return address

    def bytes_in(self, array: Any) -> Array:
        return memory_at(self.address_of(array), array.nbytes, array)

    def index_type(self, options: Options) -> str:
        widest = _widest_integer()
        if (name := options.index_type(widest)) == "int64" != widest:
            raise TypeError("index_dtype is int64, which JAX has only with jax_enable_x64")
        return name

    def from_numpy(self, array: Array, device: Device, dtype: Any = None) -> Any:
        return self.module.asarray(super().from_numpy(array, device, dtype), device=self._jax_device(device))

    def place(self, integers: Any, device: Device) -> Any:
        return integers if device is None else self.from_numpy(integers.view(np.uint32), device)

    def own(self, integers: Any, device: Device) -> Any:
        return self.from_numpy(integers, device)


CUPY, JAX = _CuPy(), _Jax()


def library_of(value: Any) -> Library | None:
    if (cupy := sys.modules.get("cupy")) and isinstance(value, cupy.ndarray):
        return CUPY
    if not ((jax := sys.modules.get("jax")) and isinstance(value, jax.Array)):
        return None
    if isinstance(value, jax.core.Tracer):
        raise TypeError("sortwire needs JAX's real arrays, so it cannot be used under jax.jit, grad or vmap")
    is_in_one_place = len(value.devices()) == 1 and value.device.platform in ("cpu", "gpu")
    return JAX if is_in_one_place and value.__dlpack_device__()[0] in (_DLPACK_HOST, _DLPACK_CUDA) else None
