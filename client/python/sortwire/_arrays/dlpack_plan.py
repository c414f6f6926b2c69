"""Jobs on CuPy's and JAX's arrays, whose memory is found through DLPack."""

import contextlib
import ctypes
import functools
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from sortwire import _c_api
from sortwire._arrays.device_plan import DevicePlan
from sortwire._arrays.job import Array, Job

_CUDA_MEMORY = (2, 13)


class _Tensor(ctypes.Structure):
    """DLPack's DLTensor."""

    _fields_ = (
        ("data", ctypes.c_size_t),
        ("device_and_type", ctypes.c_int32 * 4),
        ("shape_and_strides", ctypes.c_void_p * 2),
        ("byte_offset", ctypes.c_uint64),
    )


_open_capsule = ctypes.PYFUNCTYPE(ctypes.POINTER(_Tensor), ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def plan_type_of(value: Any) -> "type[_DLPackPlan] | None":
    plan = _PLANS.get(type(value).__module__.partition(".")[0])
    is_on_gpu = plan and hasattr(value, "__dlpack_device__") and value.__dlpack_device__()[0] in _CUDA_MEMORY
    return plan if is_on_gpu else None


class _DLPackPlan(DevicePlan):
    def _is_beside_the_keys(self, value: Any) -> bool:
        return plan_type_of(value) is type(self) and value.device == self._first.device

    def _enqueue_on(self, stream: int, job: Job) -> list[object]:
        """Returns what must outlive the work, unless it is freed in stream order."""
        held: list[object] = []

        def address_of(array: Any) -> int:
            # Offsets, lengths and each row's k. JAX may have no 64-bit type to hold them.
            if isinstance(array, np.ndarray):
                array = self._upload(array.view(np.uint32))
            held.append(capsule := self._export(array))
            tensor = _open_capsule(capsule, b"dltensor").contents
            return int(tensor.data + tensor.byte_offset)

        struct = _c_api.struct_of(job, address_of)
        size = _c_api.scratch_bytes(struct)
        _c_api.enqueue(struct, address_of(self._empty((size,), np.uint8)) if size else 0, size, stream)
        return held

    def _in_kind(self, counts: Array) -> Any:
        return self._upload(counts)

    def _upload(self, array: Array) -> Any:
        raise NotImplementedError

    def _export(self, array: Any) -> object:
        """A capsule, whose memory is ready for the work's stream."""
        raise NotImplementedError


class _CuPyPlan(_DLPackPlan):
    @property
    def _library(self) -> Any:
        return sys.modules["cupy"]

    def enqueue(self, job: Job) -> None:
        with self._first.device:
            self._enqueue_on(self._library.cuda.get_current_stream().ptr, job)

    def _counts(self, counts: Any, name: str) -> Any:
        return super()._counts(counts.get() if isinstance(counts, self._library.ndarray) else counts, name)

    def _lengths(self, lengths: Any) -> Any:
        if not self._is_beside_the_keys(lengths) or lengths.dtype.kind != "i":
            return super()._lengths(lengths.get() if isinstance(lengths, self._library.ndarray) else lengths)
        with self._first.device:
            return lengths.astype(np.int64, order="C", copy=False)

    def _empty(self, shape: tuple[int, ...], dtype: Any) -> Any:
        with self._first.device:
            return self._library.empty(shape, dtype)

    def _contiguous(self, array: Any) -> Any:
        with self._first.device:
            return self._library.ascontiguousarray(array)

    def _upload(self, array: Array) -> Any:
        with self._first.device:
            return self._library.asarray(array, blocking=True)

    def _export(self, array: Any) -> object:
        # The work is on CuPy's own stream, so there is nothing to wait for.
        return array.__dlpack__(stream=-1)


class _JaxPlan(_DLPackPlan):
    """JAX does not share its stream, so the call waits for its inputs and for its own end."""

    @property
    def _library(self) -> Any:
        return sys.modules["jax.numpy"]

    def enqueue(self, job: Job) -> None:
        with _primary_context(self._first.__dlpack_device__()[1]):
            held = self._enqueue_on(0, job)
            _call_driver("cuStreamSynchronize", None)
        del held

    def _index_type(self, dtype: Any, out: Any) -> str:
        # Unless it is told otherwise, JAX narrows int64 to int32.
        widest = sys.modules["jax.dtypes"].canonicalize_dtype(np.int64)
        name = super()._index_type(widest if dtype is None else dtype, out)
        if name == "int64" != widest.name:
            raise TypeError("index_dtype is int64, which JAX has only with jax_enable_x64")
        return name

    def _new_result(self, dtype: Any, trailing: tuple[int, ...], out: Any) -> Any:
        if out is not None:
            raise TypeError("out cannot be used with JAX, whose arrays never change")
        return super()._new_result(dtype, trailing, out)

    def _empty(self, shape: tuple[int, ...], dtype: Any) -> Any:
        """It is filled in place, before anything else can have seen it."""
        return self._library.empty(shape, dtype, device=self._first.device)

    def _contiguous(self, array: Any) -> Any:
        return array

    def _upload(self, array: Array) -> Any:
        return self._library.asarray(array, device=self._first.device)

    def _export(self, array: Any) -> object:
        return array.block_until_ready().__dlpack__()


_PLANS: dict[str, type[_DLPackPlan]] = {"cupy": _CuPyPlan, "jax": _JaxPlan, "jaxlib": _JaxPlan}


@functools.cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def _call_driver(function: str, *arguments: object) -> None:
    if status := getattr(_driver(), function)(*arguments):
        raise RuntimeError(f"the CUDA driver's {function} failed with error {status}")


@contextlib.contextmanager
def _primary_context(ordinal: int) -> Iterator[None]:
    device, context = ctypes.c_int(), ctypes.c_void_p()
    _call_driver("cuDeviceGet", ctypes.byref(device), ordinal)
    _call_driver("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
    _call_driver("cuCtxPushCurrent_v2", context)
    try:
        yield
    finally:
        _call_driver("cuCtxPopCurrent_v2", None)
        _call_driver("cuDevicePrimaryCtxRelease_v2", device)
