"""Draws a key from each row of logits, where the logits are."""

import contextlib
import math
import numbers
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sortwire import _arrays, _c_api, _cuda
from sortwire._arrays.job import KEY_TYPES, Array
from sortwire._arrays.library import NUMPY, Library
from sortwire._arrays.operands import array_of, is_tensor, library_of
from sortwire._arrays.options import Options
from sortwire._results import Sample

_LOGIT_TYPES = ("float32", "float16", "bfloat16")
_SETTING_TYPES = ("float32", "float64", "int32", "int64")
_FRACTION = "0 to 1", lambda x: (x >= 0) & (x <= 1)
# Each setting has what it must be, in words and as a test. They are in the order of the C API's.
_RULES: dict[str, tuple[str, Callable[[Array], Any]]] = {
    "uniform": ("0 or more, and less than 1", lambda x: (x >= 0) & (x < 1)),
    "temperature": ("0 or more", lambda x: x >= 0),
    "top_k": ("a whole number", lambda x: x == np.floor(x)),
    "top_p": _FRACTION,
    "min_p": _FRACTION,
}


def sample(
    logits: Any, uniform: Any, temperature: Any = 1.0, top_k: Any = None, top_p: Any = 1.0, min_p: Any = 0.0
) -> Sample:
    """Draws a key from each row of logits, and returns its index, its probability, and how many were kept.

    The logits are divided by the temperature. It keeps the `top_k` best; of those, the fewest best that have
    `top_p` of their probability; and of those, the ones at least `min_p` times as likely as the best.
    `uniform`, from 0 to just under 1, then picks a kept key by cumulative probability, in the row's order.

    Each setting is a number, or an array with an entry for each row. A row's answer depends on that row
    alone, and has the same bits on the CPU and on every GPU.
    """
    settings: list[Any] = [uniform, temperature, 0 if top_k is None else top_k, top_p, min_p]
    if is_tensor(logits) and _arrays.tensors.is_watched([x for x in (logits, *settings) if is_tensor(x)]):
        return Sample(*_arrays.tensors.sample_operator.call(logits, settings))
    if (torch := sys.modules.get("torch")) and torch.compiler.is_dynamo_compiling():
        return Sample(*torch.compiler.disable(draw)(logits, settings))
    return Sample(*draw(logits, settings))


def draw(logits: Any, settings: Sequence[Any]) -> tuple[Any, Any, Any]:
    library = library_of(logits) or NUMPY
    if library is NUMPY:
        logits = array_of(logits, "logits")
        logits = logits.astype(logits.dtype.newbyteorder("="), copy=False)
    if (name := library.type_name(logits.dtype)) not in _LOGIT_TYPES:
        raise TypeError(f"logits are of {name}; expected an array of float32, float16 or bfloat16")
    if not logits.ndim:
        raise ValueError("logits have no dimensions; expected a row, or an array of rows")
    device, batch = library.device_of(logits), tuple(logits.shape[:-1])
    with contextlib.nullcontext() if device is None else _cuda.using(device):
        plan = _SamplePlan(library, logits, settings)
        indices, kept = (library.count_allocator(batch, device)() for _ in range(2))
        probabilities = library.allocator(batch, library.module.float32, device)()
        library.run(plan, [indices, probabilities, kept])
        return library.counts_in(indices), probabilities, library.counts_in(kept)


class _SamplePlan:
    def __init__(self, library: Library, logits: Any, settings: Sequence[Any]) -> None:
        self.device, self._library, self._batch = library.device_of(logits), library, tuple(logits.shape[:-1])
        stride = 0 if library.is_contiguous(logits) else library.row_stride(logits, Options("sort"))
        # They must outlive the call.
        self._arrays = [logits if stride else self._contiguous(logits)]
        self._job = _c_api.PreparedSample(
            library.address_of(self._arrays[0]),
            KEY_TYPES[library.type_name(logits.dtype)],
            (math.prod(self._batch), logits.shape[-1], stride),
            [self._setting(name, given) for name, given in zip(_RULES, settings, strict=True)],
        )

    def prepared(self) -> tuple[_c_api.Prepared, Callable[[], Any] | None]:
        return self._job, self._library.scratch_allocator(self._job, self.device)

    def _contiguous(self, array: Any) -> Any:
        return array if self._library.is_contiguous(array) else self._library.moved(array, 0, 0)

    def _setting(self, name: str, given: Any) -> _c_api.Setting:
        """The C API checks a number. An array that is not on the logits' GPU is checked here."""
        if isinstance(given, numbers.Real):
            return _c_api.Setting(value=float(given))
        library = self._library
        is_there = (
            self.device is not None
            and library_of(given) is library
            and library.device_of(given) == self.device
        )
        if not is_there:
            is_narrow = is_tensor(given) and given.is_floating_point() and given.itemsize < 4
            given = _checked(name, array_of(given.float() if is_narrow else given, name))
            if not given.ndim:
                return _c_api.Setting(value=float(given))
        count = math.prod(self._batch)
        if (shape := tuple(given.shape)) not in (self._batch, (count,), ()):
            raise ValueError(f"{name} has shape {shape}; expected one for each row, {self._batch}")
        type_name = (library if is_there else NUMPY).type_name(given.dtype)
        if type_name.startswith("complex"):
            raise TypeError(f"{name} is of {type_name}; expected real numbers")
        if is_there:
            if type_name not in _SETTING_TYPES:
                given, type_name = library.cast(given, library.module.float32), "float32"
            placed = self._contiguous(given if given.ndim else library.module.broadcast_to(given, (count,)))
        else:
            # Every library has this type, which only carries the bytes.
            placed = library.from_numpy(given.reshape(-1).view(np.int32), self.device)
        self._arrays.append(placed)
        return _c_api.Setting(0, library.address_of(placed), KEY_TYPES[type_name])


def _checked(name: str, given: Array) -> Array:
    if given.dtype.kind not in "biufV" or given.dtype.names:
        raise TypeError(f"{name} is of {given.dtype}; expected numbers")
    expected, allows = _RULES[name]
    given = given.astype(np.float64, order="C")
    if not (is_allowed := allows(given)).all():
        raise ValueError(f"{name} has the entry {given[~is_allowed][0]}; expected {expected}")
    return given
