"""Array types, and helpers for ragged data kept as one flat array."""

from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Int32s = NDArray[np.int32]
Floats = NDArray[np.float64]
Float32s = NDArray[np.float32]
Flags = NDArray[np.bool_]
Rows = Ints | Flags | slice

_In = TypeVar("_In")
_Out = TypeVar("_Out")


def offsets_of(lengths: Ints | Flags) -> Ints:
    """Where each run of these `lengths` starts, and where the last one stops.

    >>> offsets_of(np.array([2, 3]))
    array([0, 2, 5])
    """
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """The ranges with these `starts` and `lengths`, one after the other.

    >>> ranges(np.array([10, 4]), np.array([2, 3]))
    array([10, 11,  4,  5,  6])
    """
    offsets = offsets_of(lengths)
    return np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1], dtype=np.int64)


def slices(total: int, size: int) -> Iterator[slice]:
    """Cover `total` rows with slices of `size`; the last may be shorter."""
    return (slice(start, min(start + size, total)) for start in range(0, total, size))


def parallel_map(work: Callable[[_In], _Out], *parts: _In) -> list[_Out]:
    """The `work` on each of the `parts`, in two threads: NumPy and Arrow release the GIL."""
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(work, parts))


def is_among(ids: Collection[str], others: Collection[str]) -> Flags:
    """Which of the `ids` are among the `others`. pandas' `isin` loops over those in Python.

    >>> is_among(["a", "b", "007"], ["7", "b"]).tolist(), is_among(["a"], []).tolist()
    ([False, True, False], [False])
    """
    texts, other_texts = (pa.array(part, pa.large_string()) for part in (ids, others))
    return np.array(pc.is_in(texts, other_texts), bool)
