"""Rows that were sent twice, as by exports that overlap or a tracker that tries again.

A *moment* is a session's clicks of one time and position. A *part* is what delivered some of
them: a file, or one of two exports that were joined into a file.
"""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sessrec.data.arrays import Flags, Int32s, Ints
from sessrec.data.sessions import Sessions

# The share of next clicks on another item that may have the time of the click before.
_MOST_TIED, _MOST_TIED_IN_MINUTES = 0.5, 0.1


def tied_with_previous(offsets: Ints, keys: list[NDArray[Any]]) -> Flags:
    """[clicks] that have all the keys of the click before, in the same session."""
    is_tied = np.ones(offsets[-1], bool)
    for key in keys:
        is_tied[1:] &= key[1:] == key[:-1]
    is_tied[offsets[:-1]] = False
    return is_tied


def times_are_exact(sessions: Sessions, is_tied: Flags) -> bool:
    """Whether times tell clicks apart. With one time a session or a day, a repeat is a true one."""
    is_next = tied_with_previous(sessions.offsets, [])
    is_other_item = is_next & ~tied_with_previous(sessions.offsets, [sessions.items])
    has_seconds = (sessions.ended % 60).any()
    most = (_MOST_TIED if has_seconds else _MOST_TIED_IN_MINUTES) * np.count_nonzero(is_other_item)
    return bool(np.count_nonzero(is_tied & is_other_item) <= most and (is_next & ~is_tied).any())


def sent_twice(
    is_tied: Flags, rows: Int32s, kinds: list[Int32s], file_starts: Ints, is_exact: bool
) -> Flags:
    """[clicks] that are copies of others.

    The clicks are sorted by moment and then by their `rows` in the files. `kinds` go by row, and
    tell the clicks of a moment apart: their items and event types.
    """
    is_copy = np.zeros(len(rows), bool)
    crowded = np.flatnonzero(is_tied | np.append(is_tied[1:], False))
    if not len(crowded):
        return is_copy
    rows, is_first = rows[crowded], ~is_tied[crowded]
    starts, moments = np.flatnonzero(is_first), np.cumsum(is_first, dtype=np.int32) - 1
    parts: NDArray[Any] = rows  # With exact times, any row may be a copy of any other.
    if not is_exact:
        files = np.searchsorted(file_starts, rows, side="right")
        parts = 2 * files + _in_second_export(rows, starts, moments)
    has_parts = np.maximum.reduceat(parts, starts) > np.minimum.reduceat(parts, starts)
    at = np.flatnonzero(has_parts[moments])
    clicks = pd.DataFrame({number: kind[rows[at]] for number, kind in enumerate(kinds)})
    is_copy[crowded[at]] = copies(clicks, moments[at], parts[at], is_exact)
    return is_copy


def _in_second_export(rows: Int32s, starts: Ints, moments: Int32s) -> Flags:
    """The later half of each moment that is two separate blocks of equally many rows."""
    sizes = np.diff(starts, append=len(rows))
    half = sizes // 2
    middles, lasts = starts + half, starts + sizes - 1
    is_twice = (
        (half > 1)
        & (sizes == 2 * half)
        & (rows[middles - 1] - rows[starts] == half - 1)
        & (rows[lasts] - rows[middles] == half - 1)
        & (rows[middles] - rows[middles - 1] > 1)
    )
    is_later: Flags = is_twice[moments] & (rows >= rows[middles][moments])
    return is_later


def copies(
    clicks: pd.DataFrame, moments: NDArray[Any], parts: NDArray[Any], is_exact: bool
) -> Flags:
    """[clicks] that another part has too. Parts are in order within each moment.

    Where times are not exact, a part may instead go on where another stopped. Then only a last
    part that holds the whole moment makes copies, and the first part that does so is kept.
    """
    same_click = [*clicks.columns, "moment"]
    clicks = clicks.assign(moment=moments, part=parts)
    clicks["occurrence"] = clicks.groupby([*same_click, "part"]).cumcount()
    is_copy = clicks.duplicated([*same_click, "occurrence"])
    if not is_exact:
        distinct = (~is_copy).groupby(moments).transform("sum")
        is_whole = clicks.groupby(["moment", "part"])["part"].transform("size") == distinct
        first_whole = clicks["part"].where(is_whole).groupby(moments).transform("min")
        is_copy = is_whole.groupby(moments).transform("last") & (clicks["part"] != first_whole)
    return is_copy.to_numpy(bool)
