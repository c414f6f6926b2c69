"""The conditions of `where`: as callers give them, and as a job takes them."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from sortwire._arrays.job import BYTE, KEY_TYPES, Comparison, Test
from sortwire._columns import scales
from sortwire._columns.scales import Number, Scale

_MOST_CONSTANTS = 2**18
_COMPARISONS = {
    **{"==": Comparison.EQUAL, "=": Comparison.EQUAL, "!=": Comparison.NOT_EQUAL},
    **{"<": Comparison.LESS, "<=": Comparison.LESS_OR_EQUAL},
    **{">": Comparison.GREATER, ">=": Comparison.GREATER_OR_EQUAL},
    **{"in": Comparison.IN, "not in": Comparison.NOT_IN},
}


class Condition(NamedTuple):
    # It is at first the caller's name or array, and in the end a number among the job's key columns.
    column: Any
    comparison: str
    constants: Sequence[Any]


def parse(where: Any) -> list[Condition]:
    if not isinstance(where, (list, tuple)):
        raise TypeError(f'where is a {type(where).__name__}; expected a list such as [("price", "<", 50)]')
    conditions, count = [], 0
    for i, given in enumerate(where):
        if not isinstance(given, (list, tuple)) or len(given) != 3 or not isinstance(given[1], str):
            raise TypeError(
                f"where[{i}] is not a condition; expected (column, comparison, constant) in a flat list, "
                'such as [("price", "<", 50)]. All of them must hold'
            )
        column, comparison, constant = given
        if comparison not in _COMPARISONS:
            raise ValueError(
                f"where[{i}] has the comparison {comparison!r}; expected ==, !=, <, <=, >, >=, in or not in"
            )
        # torch.compile cannot ask a number that it traces for an attribute.
        is_list = not isinstance(constant, (int, float, str, bytes)) and hasattr(constant, "__len__")
        is_list = is_list and getattr(constant, "ndim", 1) != 0
        if is_list != (comparison in ("in", "not in")):
            wanted = "one constant" if is_list else "a list of constants"
            raise TypeError(
                f"where[{i}] has a {type(constant).__name__} after {comparison}; expected {wanted}"
            )
        count += len(constant) if is_list else 1
        if count > _MOST_CONSTANTS:
            raise ValueError(
                f"where has over {_MOST_CONSTANTS} constants; pass a column of bools in place of the list"
            )
        conditions.append(Condition(column, comparison, constant if is_list else (constant,)))
    return conditions


def test_of(condition: Condition, number: int, scale: Scale, key_type: int) -> Test:
    """`number` is the condition's place in `where`."""
    comparison = _COMPARISONS[condition.comparison]
    is_ordering = Comparison.LESS <= comparison <= Comparison.GREATER_OR_EQUAL
    places: list[Any] = []
    for constant in map(scales.plain, _listed(condition.constants)):
        if _is_null(constant):
            raise ValueError(f"where[{number}] has the constant {constant!r}, but a null meets no condition")
        try:
            places.append(scale(constant, is_ordering=is_ordering))
        except (TypeError, ValueError) as error:
            raise type(error)(f"where[{number}] has the constant {constant!r}; expected {error}") from None
    if key_type == KEY_TYPES["text"]:
        offsets = np.cumsum([0, *map(len, places)], dtype=np.uint64)
        return Test(comparison, key_type, np.frombuffer(b"".join(places), BYTE), offsets)

    is_float = key_type > KEY_TYPES["uint64"]
    carrier = "float64" if is_float else "uint64" if key_type == KEY_TYPES["uint64"] else "int64"
    floors = [_floor(place, carrier) for place in places]
    exact = [floor for floor, place in zip(floors, places, strict=True) if floor == place or floor != floor]
    if len(exact) < len(places) and is_ordering:
        wants_less = comparison < Comparison.GREATER
        comparison, exact = Comparison.LESS_OR_EQUAL if wants_less else Comparison.GREATER, floors
        if floors[0] is None:
            comparison, exact = (
                Comparison.IN if wants_less or places[0] != places[0] else Comparison.NOT_IN,
                [],
            )
    elif not exact:
        comparison = Comparison.IN if comparison in (Comparison.EQUAL, Comparison.IN) else Comparison.NOT_IN
    return Test(comparison, KEY_TYPES[carrier], np.array(exact, carrier))


def _listed(constants: Any) -> Iterable[Any]:
    """Reading an array on a GPU takes one copy, and not one for each entry."""
    is_time = getattr(getattr(constants, "dtype", None), "kind", "") in ("m", "M")
    listed: Iterable[Any] = constants.tolist() if hasattr(constants, "tolist") and not is_time else constants
    return listed


def _is_null(constant: Any) -> bool:
    is_time = isinstance(constant, np.datetime64 | np.timedelta64)
    return (
        constant is None
        or type(constant).__name__ in ("NAType", "NaTType")
        or (is_time and np.isnat(constant))
    )


def _floor(number: Number, carrier: str) -> Number | None:
    """The greatest of the type that is no more than the number, if there is one. A float stays as it is."""
    if carrier != "float64":
        least, most = (0, 2**64 - 1) if carrier == "uint64" else (-(2**63), 2**63 - 1)
        return math.floor(min(number, most)) if number >= least else None
    try:
        near = float(number)
    except OverflowError:
        near = math.inf if number > 0 else -math.inf
    return math.nextafter(near, -math.inf) if near > number else near
