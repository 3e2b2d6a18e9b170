"""95% intervals from resampling whole sessions, whose examples are not independent."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from sessrec.data.arrays import Floats, Ints, slices

_RESAMPLES = 1000
_DRAWS_AT_ONCE = 2**21
_MOST_SESSIONS_KEPT = 100_000  # Their draws take 100 MB.


class Estimates(NamedTuple):
    """[groups, columns]. The bounds are NaN for a group that has only one session."""

    mean: Floats
    low: Floats
    high: Floats


def _draws(session_count: int) -> Iterator[NDArray[np.uint8]]:
    """[sessions, resamples] how often each session is drawn, in blocks of resamples."""
    random = np.random.default_rng(0)
    for block in slices(_RESAMPLES, max(1, _DRAWS_AT_ONCE // session_count)):
        size = block.stop - block.start
        drawn = random.integers(session_count, size=(size, session_count)) * size
        times = np.bincount((drawn + np.arange(size)[:, None]).ravel(), minlength=drawn.size)
        yield times.reshape(session_count, size).astype(np.uint8)


@lru_cache(1)
def _cached_draws(session_count: int) -> list[NDArray[np.uint8]]:
    """Drawing takes most of the time, and all runs on a dataset draw alike."""
    return list(_draws(session_count))


def group_means(values: Floats, sessions: Ints, groups: Ints) -> Estimates:
    """The mean of each column of [examples, columns] values, for each group of examples.

    Sessions and groups are numbered from 0. The draws depend on the number of sessions alone.
    """
    counted = np.column_stack([values, np.ones(len(values))])
    session_count, group_count, width = sessions.max() + 1, groups.max() + 1, counted.shape[1]
    cells = (groups[:, None] * width + np.arange(width)).ravel()
    sums = scipy.sparse.csr_array(
        (counted.ravel(), (cells, sessions.repeat(width))), (group_count * width, session_count)
    )
    is_small = session_count <= _MOST_SESSIONS_KEPT
    draws = _cached_draws(session_count) if is_small else _draws(session_count)
    totals = [sums @ times.astype(np.float64) for times in draws]
    resampled = np.concatenate(totals, 1).reshape(group_count, width, _RESAMPLES)

    bounds = np.full((2, group_count, width - 1), np.nan)
    for group in np.flatnonzero(np.diff(sums.indptr)[width - 1 :: width] > 1):
        present = resampled[group][:, resampled[group, -1] > 0]
        bounds[:, group] = np.percentile(present[:-1] / present[-1], [2.5, 97.5], axis=1)
    observed = sums.sum(1).reshape(group_count, width)
    return Estimates(observed[:, :-1] / observed[:, -1:], *bounds)
