"""The kinds of key and value that callers give, and how each is answered in kind."""

import array
import functools
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from sortwire import _arrays
from sortwire._arrays import gpu_libraries
from sortwire._arrays.job import Array
from sortwire._arrays.library import NUMPY, Library
from sortwire._arrays.options import Options
from sortwire._arrays.positions import Positions
from sortwire._columns import objects, tables, uploaded
from sortwire._columns.comparable import comparable
from sortwire._columns.keys import Argsort, KeyData, text_of_fixed_width
from sortwire._columns.uploaded import UploadedTable
from sortwire._errors import TooLargeError

# A server's --max-columns can be no more.
_MOST_COLUMNS = 16_384
# These subclasses add nothing to what an array holds.
_PLAIN_ARRAYS = (np.ndarray, np.memmap, np.recarray, np.matrix)
_PLAIN_KEY_TYPES = frozenset(map(np.dtype, "?bBhHiIlLefd"))


def is_tensor(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def library_of(value: Any) -> Library | None:
    """Its library, if it is plainly an array that a job can read as it is."""
    if type(value) is np.ndarray:
        return NUMPY if value.dtype in _PLAIN_KEY_TYPES else None
    return _arrays.tensors.library_of(value) if is_tensor(value) else gpu_libraries.library_of(value)


class Operand:
    """An array of one of the libraries. Subclasses stand for the other kinds."""

    # Whether its result keeps its size when slots are unused.
    has_slots = True

    def __init__(self, value: Any, library: Library, name: str) -> None:
        self.array, self.library, self.name = value, library, name
        self.shape = tuple(value.shape)
        # A job moves the arrays that are where it runs, and those elsewhere are taken by its indices.
        is_bytes = library is not NUMPY or (
            type(value) is np.ndarray and value.itemsize and not value.dtype.hasobject
        )
        self.place = (library, library.device_of(value)) if is_bytes else None

    def needs_converting(self) -> bool:
        """Whether a job needs `keys` in place of the array."""
        if self.place is None or self.library is not NUMPY:
            return self.place is None
        dtype = self.array.dtype
        return dtype.kind in "SU" or not dtype.isnative or (dtype.kind in "mM" and np.isnat(self.array).any())

    def keys(self, axis: int, argsort: Argsort) -> list[KeyData]:
        """One key column in host memory, or several that sort as it does."""
        rows = np.moveaxis(self.library.to_numpy(self.array), axis, -1)
        mask = getattr(self.array, "mask", None) if self.library is NUMPY else None
        is_valid = None
        if mask is not None and rows.dtype.names is None:
            is_valid = ~np.moveaxis(np.broadcast_to(mask, self.shape), axis, -1).reshape(-1)
        if rows.dtype.kind in "OT":
            return [objects.keys_of(rows.reshape(-1), self.name, is_valid)]
        keys = text_of_fixed_width(rows) if rows.dtype.kind in "SU" else KeyData(rows.reshape(-1))
        if self.library is not NUMPY:
            keys.type_name = self.library.type_name(self.array.dtype)
        return [keys.only_where(is_valid)]

    def tested(self, parts: list[KeyData], axis: int, argsort: Argsort) -> KeyData:
        """Makes one column of its `keys`, for conditions."""
        rows = np.moveaxis(self.library.to_numpy(self.array), axis, -1)
        return comparable(parts, lambda position: rows.flat[position], argsort, may_be_text=True)

    def take(self, positions: Positions) -> Any:
        return (
            positions.take(self.array) if self.library is NUMPY else self.library.take(self.array, positions)
        )

    def answer(self, result: Any) -> Any:
        """Turns an array that rearranges this one, or its indices, into the caller's kind."""
        return result

    def counts_from(self, counts: Array) -> Any:
        """Takes indices or offsets to this array's library and device."""
        return self.library.from_numpy(counts, self.library.device_of(self.array))


class _List(Operand):
    def answer(self, result: Any) -> Any:
        return objects.list_of(result)


class _ElsewhereTensor(Operand):
    """It is on a device that sortwire has no kernels for, so a copy on the CPU stands for it."""

    def __init__(self, tensor: Any, name: str) -> None:
        super().__init__(tensor.cpu(), _arrays.tensors.TORCH, name)
        self._device = tensor.device

    def answer(self, result: Any) -> Any:
        return result.to(self._device)


class _Column(Operand):
    """A column or a table."""

    has_slots = False

    def __init__(self, value: Any, name: str) -> None:
        self.array, self.library, self.name, self.shape, self.place = value, NUMPY, name, (len(value),), None

    def keys(self, axis: int, argsort: Argsort) -> list[KeyData]:
        return tables.keys_of(self.array, self.name, argsort)

    def tested(self, parts: list[KeyData], axis: int, argsort: Argsort) -> KeyData:
        return comparable(parts, functools.partial(tables.value_at, self.array), argsort, may_be_text=True)

    def take(self, positions: Positions) -> Any:
        if positions.unused is not None:
            raise ValueError(
                "lengths and max_k are for arrays, whose slots can be left unused; slice a column instead"
            )
        return tables.take(self.array, positions.index)


class _UploadedColumn(Operand):
    has_slots = False

    def __init__(self, keys: KeyData) -> None:
        self.array, self.library, self.shape, self.place = keys, NUMPY, keys.shape, None

    def keys(self, axis: int, argsort: Argsort) -> list[KeyData]:
        return [self.array]

    def tested(self, parts: list[KeyData], axis: int, argsort: Argsort) -> KeyData:
        return parts[0]


class Table(_Column):
    """A table whose key columns are named."""

    def __init__(self, given: Any) -> None:
        table = as_column_or_table(given)
        if table is None or not tables.is_table(table):
            raise TypeError(
                f"by is for a pandas, Polars or Arrow table, and this is a {type(given).__name__}"
            )
        super().__init__(table, "the table")
        self._uploaded = given if isinstance(given, UploadedTable) else None
        self._columns: dict[Any, Operand] = {}

    def columns(self, names: Any, keyword: str) -> list[Operand]:
        """A column that is named twice is one operand."""
        found = tables.names_in(self.array, names, keyword)
        for name in found:
            if name not in self._columns:
                self._columns[name] = (
                    _Column(self.array[name], tables.title_of(name))
                    if self._uploaded is None
                    else _UploadedColumn(uploaded.keys_in(self._uploaded, name))
                )
        return [self._columns[name] for name in found]

    def only(self, names: Any) -> Operand:
        """The table, with just these columns."""
        found = dict.fromkeys(tables.names_in(self.array, names, "by"))
        return _Column(tables.select(self.array, list(found)), self.name)


def as_column_or_table(value: Any) -> Any:
    return uploaded.own_table(value) if isinstance(value, UploadedTable) else tables.column_or_table(value)


def of_condition(column: Any, name: str, known: list[Operand], table: Table | None) -> Operand:
    """`known` are the key columns, and then those of the earlier conditions."""
    # torch 2.7's compiler finds no __len__ on a tensor.
    has_entries = getattr(column, "ndim", 0) != 0 or hasattr(column, "__len__")
    if isinstance(column, (str, bytes, tuple)) or not has_entries:
        if table is None:
            raise TypeError(f"{name} names the column {column!r}; without a table and `by`, pass its array")
        return table.columns([column], name)[0]
    for operand in known:
        if operand.array is column:
            return operand
    operand, shape = _operand_of(column, name), known[0].shape
    if isinstance(operand, _Column) and tables.is_table(operand.array):
        raise TypeError(f"{name} has a table; expected one of its columns")
    if operand.shape == shape:
        return operand
    if isinstance(operand, _Column) and len(shape) > 1:
        operand = Operand(tables.array_of(operand.array, name), NUMPY, name)
    if (
        isinstance(operand, _Column)
        or len(operand.shape) > len(shape)
        or any(operand.shape[i] not in (1, shape[i]) for i in range(-len(operand.shape), 0))
    ):
        raise ValueError(f"{name} has a column of shape {operand.shape}; expected the keys', {shape}")
    if hasattr(operand.array, "mask"):
        raise TypeError(f"{name} has a masked array of shape {operand.shape}; expected the keys', {shape}")
    return Operand(operand.library.module.broadcast_to(operand.array, shape), operand.library, name)


def of_group_by(given: Any, keys: list[Operand], table: Table | None, options: Options) -> list[Operand]:
    if table is not None:
        return table.columns(given, "group_by")
    if isinstance(given, (str, bytes)):
        raise TypeError(f"group_by names the column {given!r}; without a table and `by`, pass its array")
    groups, _ = of_keys(given, None, options, "group_by")
    if groups[0].shape != keys[0].shape:
        raise ValueError(f"group_by has shape {groups[0].shape}; expected the keys', {keys[0].shape}")
    return groups


def of_keys(keys: Any, by: Any, options: Options, name: str = "keys") -> tuple[list[Operand], Table | None]:
    """The key columns, and the table if `by` names them."""
    if by is not None:
        table = Table(keys)
        return table.columns(by, "by"), table
    if not isinstance(keys, tuple):
        return [_key_of(keys, name, options)], None
    _check_column_count(len(keys))
    operands = [_key_of(column, f"{name}[{i}]", options) for i, column in enumerate(keys)]
    shapes = [operand.shape for operand in operands]
    if len(shapes) == 0 or any(len(shape) == 0 for shape in shapes):
        raise TypeError("a tuple stands for several key columns, each an array; pass plain numbers in a list")
    if any(shape != shapes[0] for shape in shapes[1:]):
        raise ValueError(f"the key columns have shapes {shapes}; expected them all to be the same")
    return operands, None


def _key_of(value: Any, name: str, options: Options) -> Operand:
    operand = _operand_of(value, name)
    if not isinstance(operand, _Column) or not tables.has_two_dimensions(operand.array):
        return operand
    if not options.has_axis():
        raise TypeError(
            f"{name} is a table, or a column of arrays. To sort a table's rows, name its key columns with "
            "`by`; or to sort it as a 2-D array, give `axis`"
        )
    return Operand(tables.array_of(operand.array, name), NUMPY, name)


def of_values(values: Any, keys: list[Operand]) -> list[Operand]:
    given, shape = values if isinstance(values, tuple) else (values,), keys[0].shape
    _check_column_count(len(keys) + len(given))
    operands = [_operand_of(column, "values", shape) for column in given]
    for operand in operands:
        if operand.shape[: len(shape)] != shape:
            raise ValueError(
                f"values have shape {operand.shape}; expected it to begin with the keys', {shape}"
            )
    return operands


def _check_column_count(count: int) -> None:
    if count > _MOST_COLUMNS:
        raise TooLargeError(f"keys and values have {count} columns; sortwire takes at most {_MOST_COLUMNS}")


def _operand_of(value: Any, name: str, key_shape: tuple[int, ...] | None = None) -> Operand:
    """Values come with the shape of their keys."""
    if library := library_of(value):
        return Operand(value, library, name)
    if isinstance(value, np.ndarray | np.generic):
        return Operand(
            value if type(value) not in _PLAIN_ARRAYS and value.ndim else _as_array(value), NUMPY, name
        )
    if is_tensor(value):
        if value.is_cpu or value.is_cuda:
            raise TypeError(f"{name} is a sparse, nested or quantized tensor; expected a plain, dense one")
        return _ElsewhereTensor(value, name)
    if isinstance(value, list) and key_shape is not None:
        return _List(objects.values_of(value, key_shape), NUMPY, name)
    if (column := as_column_or_table(value)) is not None:
        return _Column(column, name)
    return (_List if isinstance(value, list | tuple | range) else Operand)(array_of(value, name), NUMPY, name)


def _as_array(value: Any) -> Array:
    return value if hasattr(value, "mask") and not isinstance(value, np.recarray) else np.asarray(value)


def array_of(value: Any, name: str) -> Array:
    """A plain NumPy array with the same values in the same order, or a refusal."""
    if is_tensor(value) or (library := library_of(value)):
        library = _arrays.tensors.TORCH if is_tensor(value) else library
        assert library is not None
        host = library.to_numpy(value)
        if (type_name := library.type_name(value.dtype)) != NUMPY.type_name(host.dtype):
            raise TypeError(
                f"{name} is of {type_name}, which NumPy lacks; pass an array of the type from ml_dtypes"
            )
        return host
    if isinstance(value, str | bytes):
        raise TypeError(f"cannot sort {name}, which is one string; expected a list or an array of them")
    if (column := tables.column_or_table(value)) is not None:
        return tables.array_of(column, name)
    # A buffer says what type it holds.
    if isinstance(value, Sequence) and not isinstance(value, array.array | bytearray | memoryview):
        return objects.array_of(*_with_leaves(list(value), name), name)
    converted = np.asanyarray(value)
    if hasattr(_as_array(converted), "mask"):
        raise TypeError(
            f"{name} is a masked array, whose mask would be lost here; pass a.filled(...), or to sort with "
            "nulls, one masked array as the keys"
        )
    own_type = getattr(value, "dtype", None)
    if hasattr(value, "__array__") and (not isinstance(own_type, np.dtype) or own_type != converted.dtype):
        raise TypeError(
            f"{name} is a {type(value).__name__} of {own_type}, which NumPy would make {converted.dtype}; "
            "if it has no nulls and that is exact, pass np.asarray(a)"
        )
    return np.asarray(converted)


def _is_row(kind: type) -> bool:
    is_array = hasattr(kind, "__array__") or issubclass(kind, Sequence)
    return is_array and not issubclass(kind, str | bytes | np.generic)


def _with_leaves(items: Any, name: str) -> tuple[Any, list[Any]]:
    """The nested lists with any other arrays in them as NumPy's, and all their scalars and arrays."""
    if not any(map(_is_row, set(map(type, items)))):
        return items, items
    rows, leaves = [], []
    for item in items:
        if isinstance(item, list | tuple):
            row, own = _with_leaves(item, name)
        else:
            row = array_of(item, f"a row of {name}") if _is_row(type(item)) else item
            own = [row]
        rows.append(row)
        leaves += own
    return rows, leaves
