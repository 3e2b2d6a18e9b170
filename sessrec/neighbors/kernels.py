"""What the compiled search loops share: inverted lists, queries and sort keys."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from sessrec.data.arrays import Ints, offsets_of
from sessrec.data.sessions import Prefixes, Sessions
from sessrec.neighbors.index import Matches
from sessrec.neighbors.interrupts import deferred_interrupts

NO_KEY = np.iinfo(np.int64).min
"""The sort key of no neighbor."""
SIMILARITY_STEPS = 1e6
_NUMBER_BITS = 40

_Function = TypeVar("_Function", bound=Callable[..., object])


def compiled(function: _Function) -> _Function:
    """Compile a `function` that many threads may run at once. Ctrl-C waits until it has returned.

    Numba's own `parallel=True` aborts the process when two threads enter it, and the dashboard
    has a thread for each visitor. Sums may be reordered so that dot products vectorize.

    Unpack tuples of arrays before a loop: inside one, each access counts a reference.
    Copy an array into a slice with a loop: the shape check's message takes seconds to compile.
    """
    return deferred_interrupts()(compiled_helper(function))


def compiled_helper(function: _Function) -> _Function:
    """Compile a function for other compiled ones to call."""
    loop = numba.njit(nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})(function)
    with suppress(RuntimeError):  # With no folder to write to, each process compiles anew.
        loop.enable_caching()
    return cast(_Function, loop)


class Lists(NamedTuple):
    """List `i` is `values[offsets[i]:offsets[i + 1]]`."""

    offsets: Ints
    values: Ints


def inverted_lists(keys: Ints, values: Ints, key_count: int) -> Lists:
    """For each of `key_count` keys, the distinct `values` at its places in `keys`, ascending."""
    width = int(values.max(initial=0)) + 1
    pairs = np.sort(keys * width + values)
    keys, values = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], width)
    return Lists(offsets_of(np.bincount(keys, minlength=key_count)), values)


class Queries(NamedTuple):
    """Prefixes as a compiled loop takes them. Each may find the first `visible` sessions."""

    items: Ints
    starts: Ints
    stops: Ints
    visible: Ints

    @classmethod
    def of(cls, prefixes: Prefixes, sessions: Sessions) -> "Queries":
        """The `prefixes`, as queries of an index of these `sessions`."""
        # Copies have no strides, for which the loop would be compiled a second time.
        starts, stops = prefixes.starts.copy(), prefixes.stops.copy()
        return cls(prefixes.items, starts, stops, sessions.ended_before(prefixes.times))


@compiled_helper
def sort_key(similarity: float, number: int) -> int:
    """One integer that orders neighbors by `similarity`, then by `number`, which is recency.

    The similarity is rounded, so that equal neighbors tie even if they differ in the last bit.
    """
    return (int(np.rint(similarity * SIMILARITY_STEPS)) << _NUMBER_BITS) + number


def best_first(keys: Ints, into: Matches) -> None:
    """Write the best of each row of sort `keys` `into` the matches. It reorders the keys."""
    k = into.ids.shape[1]
    keys.partition(-k)
    best = np.sort(keys[:, -k:])[:, ::-1]
    is_found = best > NO_KEY
    similarity = (best >> _NUMBER_BITS).astype(np.float32) / np.float32(SIMILARITY_STEPS)
    into.ids[:] = np.where(is_found, best & (2**_NUMBER_BITS - 1), -1)
    into.similarity[:] = similarity * is_found


@compiled_helper
def kth_largest(values: NDArray[np.int32], k: int) -> int:
    """The `k`-th largest of `values` that are not negative, found bit by bit.

    Counting has no branches to mispredict, which makes this quicker than a quickselect.
    """
    found = 0
    for place in range(30, -1, -1):
        trial, reaching = np.int32(found | 1 << place), np.int32(0)
        for at in range(len(values)):
            reaching = np.int32(reaching + (values[at] >= trial))
        if reaching >= k:
            found = int(trial)
    return found
