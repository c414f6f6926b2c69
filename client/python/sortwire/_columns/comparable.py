"""Makes one column, which constants can be compared with, of a key that has several parts or no scale."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from sortwire._columns import scales
from sortwire._columns.keys import Argsort, KeyData, gather_text, ranks_of
from sortwire._columns.scales import NoScale


def comparable(
    parts: list[KeyData], value_at: Callable[[int], Any], argsort: Argsort, *, may_be_text: bool
) -> KeyData:
    """The result sorts as the parts do, and is the first of them if that will do."""
    first = parts[0]
    if not len(first) or (first.is_valid is not None and not first.is_valid.any()):
        return KeyData(np.zeros(len(first), bool), None, first.is_valid, scales.of_nothing)
    if first.scale is NoScale.WORDS and may_be_text:
        words = np.stack([part.values for part in parts[:-1] or parts], 1).astype(">u4")
        addresses = words.ctypes.data + np.arange(0, words.nbytes, words.strides[0])
        return gather_text(addresses, parts[-1].values.astype(np.int64)).only_where(first.is_valid)
    if (
        len(parts) == 1
        and not isinstance(first.scale, NoScale)
        and (may_be_text or first.text_offsets is None)
    ):
        if first.values.dtype.kind in "mM" and np.isnat(first.values).any():
            return copy.copy(first).only_where(~np.isnat(first.values))
        return first
    ranks = first.values
    if len(parts) > 1 or first.scale is not NoScale.RANKS:
        ranks = ranks_of(parts, argsort)
        ranks = ranks.astype(np.min_scalar_type(ranks.max()))
    return KeyData(ranks, None, first.is_valid, scales.of_ranks(ranks, first.is_valid, value_at))
