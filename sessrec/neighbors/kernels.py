"""What the compiled search loops share: inverted lists, results and threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar, cast

import numba
import numpy as np
import torch

from sessrec.data.arrays import Ints, Singles, offsets_of, slices

_Function = TypeVar("_Function", bound=Callable[..., object])


def compiled(function: _Function) -> _Function:
    """Compile a loop that many threads may run at once.

    Numba's own `parallel=True` aborts the process when two threads enter it, and the dashboard
    has a thread for each visitor. Sums may be reordered so that dot products vectorize.
    """
    jit = numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
    return cast(_Function, jit(function))


def in_threads(work: Callable[[slice], None], rows: int, rows_per_task: int) -> None:
    """Call `work` on slices of the rows, on as many threads as PyTorch uses."""
    if rows <= rows_per_task:
        work(slice(0, rows))
        return
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        list(pool.map(work, slices(rows, rows_per_task)))


class Lists(NamedTuple):
    """List `i` is `values[offsets[i]:offsets[i + 1]]`."""

    offsets: Ints
    values: Ints


def group(keys: Ints, values: Ints, key_count: int) -> Lists:
    """The distinct values of each key, ascending."""
    width = int(values.max(initial=0)) + 1
    pairs = np.sort(keys * width + values)
    keys, values = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], width)
    return Lists(offsets_of(np.bincount(keys, minlength=key_count)), values)


class Matches(NamedTuple):
    """Each query's neighbors, most similar first; of equals, the most recent first."""

    ids: Ints  # [queries, k], -1 past the last neighbor
    similarity: Singles  # [queries, k]


def no_matches(queries: int, k: int) -> Matches:
    return Matches(np.full((queries, k), -1), np.zeros((queries, k), np.float32))
