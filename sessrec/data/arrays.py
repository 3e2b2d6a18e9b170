"""Array types, and helpers for ragged data kept as one flat array."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Codes = NDArray[np.int32]
Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Flags = NDArray[np.bool_]
Rows = Ints | Flags | slice


def offsets_of(lengths: Ints | Flags) -> Ints:
    """Where each run starts, and where the last one stops.

    >>> offsets_of(np.array([2, 3]))
    array([0, 2, 5])
    """
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """Several ranges, one after the other.

    >>> ranges(np.array([10, 4]), np.array([2, 3]))
    array([10, 11,  4,  5,  6])
    """
    offsets = offsets_of(lengths)
    return np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1], dtype=np.int64)


def slices(total: int, size: int) -> Iterator[slice]:
    """Cover `total` rows with slices of `size`; the last may be shorter."""
    return (slice(start, min(start + size, total)) for start in range(0, total, size))
