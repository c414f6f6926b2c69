"""The types of the operations' arguments."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypeVar

if TYPE_CHECKING:
    import numpy as np
    import torch
    from numpy.typing import ArrayLike, DTypeLike, NDArray

# A tuple is several columns.
Columns: TypeAlias = "ArrayLike | torch.Tensor | list[Any] | tuple[Any, ...]"
Keys = TypeVar("Keys", bound=Columns)
Counts: TypeAlias = "Sequence[int] | NDArray[np.integer[Any]] | torch.Tensor"
IndexType: TypeAlias = "DTypeLike | torch.dtype | None"
Axis: TypeAlias = int | Literal["last"]
Directions: TypeAlias = bool | Sequence[bool]
Metadata: TypeAlias = Mapping[str, str | bytes] | Iterable[tuple[str, str | bytes]] | None
Nans: TypeAlias = Literal["last", "greatest"]
Nulls: TypeAlias = Literal["last", "first"]
Ties: TypeAlias = Literal["average", "min", "max", "dense", "ordinal"]
Method: TypeAlias = Literal["linear", "lower", "higher", "nearest", "midpoint"]
# Each is a column or its name, a comparison, and a constant or a list of them.
Where: TypeAlias = Sequence[tuple[Any, str, Any]] | None
# They name a table's columns.
Names: TypeAlias = Hashable | Iterable[Hashable] | None
