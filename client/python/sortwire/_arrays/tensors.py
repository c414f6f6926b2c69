"""torch's adapter.

When anything watches the tensors, or they need a gradient, the job returns only indices. torch's own gather
takes the keys and values by them, so they have every kind of gradient.
"""

import contextlib
import functools
import math
import operator
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from sortwire._arrays import sample_operator as sample_operator
from sortwire._arrays import sampling, torch_operator
from sortwire._arrays.job import Array
from sortwire._arrays.library import Device, Library, Send, check_integers
from sortwire._arrays.options import Options
from sortwire._arrays.overlap import Span
from sortwire._arrays.positions import Positions
from sortwire._arrays.torch_operator import as_tensor


def private(path: str, fallback: Any) -> Any:
    """torch's public functions each take as long as a small sort. A fallback is slower, and just as right."""
    try:
        return operator.attrgetter(path)(torch)
    except AttributeError:
        return fallback


_has_dispatch_modes = private("_C._len_torch_dispatch_stack", lambda: True)
_has_transforms = private("_C._are_functorch_transforms_active", lambda: True)
is_tracing = private("_C._is_tracing", private("jit.is_tracing", lambda: False))
_current_device = private("_C._cuda_getDevice", torch.cuda.current_device)
_current_stream = private("_C._cuda_getCurrentRawStream", lambda d: torch.cuda.current_stream(d).cuda_stream)
_empty_on_cpu = private("_C._dynamo.guards._empty_strided_cpu", None)
_empty_on_gpu = private("_C._dynamo.guards._empty_strided_cuda", None)
_forward_ad = torch.autograd.forward_ad
_is_compiling, _has_overrides = torch.compiler.is_compiling, torch.overrides.has_torch_function
# These types hold every value of one that `gather` does not take.
_GATHERED_AS = {torch.uint16: torch.int16, torch.uint32: torch.int32, torch.uint64: torch.int64}
_GATHERED_AS |= {torch.float8_e4m3fn: torch.float32, torch.float8_e5m2: torch.float32}


def is_watched(tensors: Sequence[Tensor]) -> bool:
    """Whether anything traces, wraps or transforms them, so that their memory is not ours to read."""
    if (
        _is_compiling()
        or _has_overrides(tensors)
        or _has_dispatch_modes()
        or _has_transforms()
        or is_tracing()
    ):
        return True
    for x in tensors:  # noqa: SIM110
        if (type(x) is not Tensor and type(x) is not torch.nn.Parameter) or x.is_meta:
            return True
    return False


def has_gradient(x: Tensor) -> bool:
    return x.requires_grad or _forward_ad.unpack_dual(x).tangent is not None


def _may_need_gradients(tensors: Sequence[Tensor]) -> bool:
    for x in tensors:
        if x.requires_grad and torch.is_grad_enabled():
            return True
    return getattr(_forward_ad, "_current_level", 0) >= 0


class _Torch(Library):
    module = integer_module = torch
    transposes_slowly = True

    def sort(
        self,
        keys: list[Any],
        values: list[Any],
        options: Options,
        wants: tuple[bool, bool],
        send: Send | None = None,
        outs: Sequence[Any] = (),
    ) -> tuple[list[Any], Any]:
        tensors = keys + values
        moved = (
            keys[options.group_columns : len(keys) - options.tested_count] + values if wants[0] else values
        )
        if options.has_arrays():
            tensors = tensors + [
                x for x in (options.offsets, options.lengths, options.k) if isinstance(x, Tensor)
            ]
        if is_watched(tensors):
            indices, offsets = torch_operator.call(keys, options, send)
        elif moved and _may_need_gradients(moved):
            (indices,), offsets = self.sort_unwatched(keys, [], options, (False, True), send)
        else:
            return self.sort_unwatched(keys, values, options, wants, send, outs)
        if not moved:
            return [indices], offsets
        if options.group_count is not None:
            numbers = torch.arange(options.group_count, device=indices.device)
            return [numbers.to(keys[0].dtype), indices], offsets
        starts = None if options.offsets is None else as_tensor(options.offsets, keys[0]).long().contiguous()
        positions = Positions(torch, indices, offsets, starts, keys[0].shape, options)
        return [self.take(x, positions) for x in moved] + ([indices] if wants[1] else []), offsets

    def sort_unwatched(
        self,
        keys: list[Any],
        values: list[Any],
        options: Options,
        wants: tuple[bool, bool],
        send: Send | None,
        outs: Sequence[Any] = (),
    ) -> tuple[list[Any], Any]:
        if (device := keys[0].get_device()) >= 0 and device != _current_device():
            with torch.cuda.device(device):
                return self.sort_unwatched(keys, values, options, wants, send, outs)
        has_own_type = options.index_dtype is not None or options.ties is not None
        if send and device >= 0 and wants[1] and not has_own_type and keys[0].numel() < 2**31:
            # Narrow indices halve what crosses the bus.
            results, offsets = Library.sort(
                self, keys, values, options.changed(index_dtype="int32"), wants, send
            )
            return [*results[:-1], results[-1].long()], offsets
        return Library.sort(self, keys, values, options, wants, send, outs)

    def take(self, array: Any, positions: Positions) -> Any:
        if array.dtype in _GATHERED_AS:
            return self.take(array.to(_GATHERED_AS[array.dtype]), positions).to(array.dtype)
        index, trailing = as_tensor(positions.index, array), array.shape[positions.rank :]
        if trailing:
            index = index[(..., *[None] * len(trailing))].expand(*index.shape, *trailing)
        if positions.is_flat:
            taken = positions.flattened(torch.movedim, array).gather(0, index)
        else:
            taken = array.gather(positions.axis, index)
        if positions.unused is None:
            return taken
        return taken.masked_fill(as_tensor(positions.unused, array)[(..., *[None] * len(trailing))], 0)

    def device_of(self, array: Any) -> Device:
        return array.get_device() if array.is_cuda else None

    def allocator(self, shape: tuple[int, ...], dtype: Any, device: Device) -> Callable[[], Any]:
        if empty := _empty_on_cpu if device is None else _empty_on_gpu:
            return functools.partial(
                empty, shape, tuple(math.prod(shape[i + 1 :]) for i in range(len(shape))), dtype
            )
        return functools.partial(torch.empty, shape, dtype=dtype, device="cpu" if device is None else device)

    def is_contiguous(self, array: Any) -> bool:
        # A view of the caller's bytes may start anywhere.
        is_plain = not (array.is_neg() or array.is_conj() or array.data_ptr() % array.itemsize)
        return is_plain and array.is_contiguous()

    def moved(self, array: Any, source: int, destination: int) -> Any:
        return array.detach().movedim(source, destination).clone(memory_format=torch.contiguous_format)

    def row_stride(self, array: Any, options: Options) -> int:
        """Rows that lie apart are common on a GPU, as in `logits[:, -1]`."""
        if array.dim() != 2 or options.axis_in(array.shape) == 0:
            return 0
        can_be_read = array.is_cuda and array.stride(1) == 1 and not array.is_neg()
        return int(array.stride(0)) if can_be_read and array.stride(0) > array.shape[1] else 0

    address_of = staticmethod(Tensor.data_ptr)  # type: ignore[assignment]
    stream = staticmethod(_current_stream)

    def span_of(self, array: Any) -> Span:
        return Span(
            array.data_ptr(), array.shape, [s * array.itemsize for s in array.stride()], array.itemsize
        )

    def callers_state(self, array: Any) -> contextlib.AbstractContextManager[Any]:
        stream = torch.cuda.current_stream(array.device) if array.is_cuda else None
        return _working_with(stream, torch.is_inference_mode_enabled(), torch.is_grad_enabled())

    @staticmethod
    def type_name(dtype: Any) -> str:  # type: ignore[override]
        return str(dtype).removeprefix("torch.")

    def to_numpy(self, array: Any) -> Array:
        tracer = sys.modules.get("torch.fx.experimental.proxy_tensor")
        is_recorded = tracer and getattr(tracer, "get_proxy_mode", lambda: is_watched([array]))()
        if is_recorded or is_tracing():
            raise TypeError("a trace would record this call's result as a constant; pass only tensors to it")
        host = array.detach().resolve_conj().resolve_neg().cpu()
        try:
            return host.numpy()  # type: ignore[no-any-return]
        except TypeError:
            return host.view(getattr(torch, f"int{8 * host.itemsize}")).numpy()  # type: ignore[no-any-return]

    def from_numpy(self, array: Array, device: Device, dtype: Any = None) -> Any:
        bits = array if dtype is None or array.dtype.kind in "biuc" else array.view(f"i{array.itemsize}")
        tensor = torch.from_numpy(bits)
        return tensor.view(dtype or tensor.dtype).to("cpu" if device is None else device)

    def cast(self, array: Any, dtype: Any) -> Any:
        return array.to(dtype)

    def assign(self, out: Any, result: Any) -> None:
        if out is not result:
            out.copy_(result)
        elif not out.is_inference():
            # Autograd must refuse to use a tensor that it had saved.
            torch.autograd.graph.increment_version(out)

    def integers(self, value: Any, name: str, device: Device) -> Any:
        # torch cannot clamp a uint64, which may be too large for int64.
        if not isinstance(value, Tensor) or value.dtype == torch.uint64:
            given = self.to_numpy(value) if isinstance(value, Tensor) else value
            return self.from_numpy(super().integers(given, name, device), device)
        check_integers(value, self.type_name(value.dtype), name)
        integers = value.to("cpu" if device is None else device, torch.int64)
        return (
            integers
            if self.is_contiguous(integers)
            else integers.clone(memory_format=torch.contiguous_format)
        )


TORCH = _Torch()


# Where its graph breaks at an operator, torch.compile would try to follow the code behind it.
_unfollowed = private("_disable_dynamo", lambda function: function)
torch_operator.implement(
    _unfollowed(lambda keys, options, send: TORCH.sort_unwatched(keys, [], options, (False, True), send))
)
sample_operator.implement(_unfollowed(sampling.draw))


def library_of(x: Tensor) -> Library | None:
    is_dense = x.layout is torch.strided and not x.is_nested and not x.is_quantized
    return TORCH if is_dense and (x.is_cuda or x.is_cpu or x.is_meta) else None


@contextlib.contextmanager
def _working_with(stream: Any, is_inference: bool, has_gradients: bool) -> Iterator[None]:
    with torch.cuda.stream(stream), torch.inference_mode(is_inference), torch.set_grad_enabled(has_gradients):
        yield
