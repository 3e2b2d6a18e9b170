"""Rows that were sent twice, as by exports that overlap or a tracker that tries again.

A *moment* is a session's clicks of one time and position. A *part* is what delivered some of
them: a file, or one of several exports that were joined into a file.
"""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sessrec.data.arrays import Flags, Floats, Int32s, Ints
from sessrec.data.sessions import Sessions

# The share of next clicks on another item that may have the time of the click before.
_MOST_TIED, _MOST_TIED_IN_MINUTES = 0.5, 0.1
_RARE_RESTARTS = 0.01


def tied_with_previous(offsets: Ints, keys: list[NDArray[Any]]) -> Flags:
    """[clicks] that have all the `keys` of the click before. Sessions begin at the `offsets`."""
    is_tied = np.ones(offsets[-1], bool)
    for key in keys:
        is_tied[1:] &= key[1:] == key[:-1]
    is_tied[offsets[:-1]] = False
    return is_tied


def times_are_exact(sessions: Sessions, is_tied: Flags) -> bool:
    """Whether times tell the `sessions`' clicks apart, given where one `is_tied` with the last.

    With one time a session or a day, they do not, and a repeat is a true one.
    """
    is_next = tied_with_previous(sessions.offsets, [])
    is_other_item = is_next & ~tied_with_previous(sessions.offsets, [sessions.items])
    has_seconds = (sessions.ended % 60).any()
    most = (_MOST_TIED if has_seconds else _MOST_TIED_IN_MINUTES) * np.count_nonzero(is_other_item)
    return bool(np.count_nonzero(is_tied & is_other_item) <= most and (is_next & ~is_tied).any())


def sent_twice(
    is_tied: Flags, rows: Int32s, kinds: list[Int32s], exports: Ints, is_exact: bool
) -> Flags:
    """[clicks] that are copies of others. They are sorted by moment, and then by row.

    Args:
        is_tied: [clicks] in the moment of the click before.
        rows: [clicks] where each stands in the files.
        kinds: By row, what tells the clicks of a moment apart: items and event types.
        exports: The rows at which a part begins.
        is_exact: Whether times tell clicks apart.
    """
    is_copy = np.zeros(len(rows), bool)
    crowded = np.flatnonzero(is_tied | np.append(is_tied[1:], False))
    if not len(crowded):
        return is_copy
    rows, is_first = rows[crowded], ~is_tied[crowded]
    starts, moments = np.flatnonzero(is_first), np.cumsum(is_first, dtype=np.int32) - 1
    parts: NDArray[Any] = rows  # With exact times, any row may be a copy of any other.
    if not is_exact:
        # Both rise with the rows, so their sum tells parts apart and keeps their order.
        parts = np.searchsorted(exports, rows, side="right") + _equal_blocks(rows, starts, moments)
    has_parts = np.maximum.reduceat(parts, starts) > np.minimum.reduceat(parts, starts)
    at = np.flatnonzero(has_parts[moments])
    clicks = pd.DataFrame({number: kind[rows[at]] for number, kind in enumerate(kinds)})
    is_copy[crowded[at]] = copies(clicks, moments[at], parts[at], is_exact)
    return is_copy


def _equal_blocks(rows: Int32s, starts: Ints, moments: Int32s) -> Int32s:
    """Numbers for a moment's separate blocks of rows, if they are equally long; otherwise 0."""
    is_first = np.diff(rows, prepend=-2) != 1
    is_first[starts] = True
    blocks = np.cumsum(is_first, dtype=np.int32) - 1
    sizes, firsts = np.bincount(blocks), blocks[starts]
    shortest, longest = np.minimum.reduceat(sizes, firsts), np.maximum.reduceat(sizes, firsts)
    are_equal = (shortest == longest) & (shortest > 1)
    numbers: Int32s = blocks * are_equal[moments]
    return numbers


def export_starts(file_starts: Ints, times: Floats | None) -> Ints:
    """The `file_starts`, and the rows where `times` that otherwise rise start over."""
    if times is None:
        return file_starts
    restarts = np.flatnonzero(times[1:] < times[:-1]) + 1
    is_rare = len(restarts) <= len(times) * _RARE_RESTARTS
    return np.union1d(file_starts, restarts) if is_rare else file_starts


def copies(
    clicks: pd.DataFrame, moments: NDArray[Any], parts: NDArray[Any], is_exact: bool
) -> Flags:
    """[clicks] that another part has too.

    Args:
        clicks: What tells the clicks of a moment apart.
        moments: Each click's.
        parts: Each click's, in order within a moment.
        is_exact: Whether times tell clicks apart. If not, a part may go on where another stopped.
            Then only a last part that holds the whole moment makes copies, and the first part
            that does so is kept.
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
