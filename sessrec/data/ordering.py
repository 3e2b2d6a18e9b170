"""From clicks in file order to sessions in the order of their ends."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sessrec.data.arrays import Codes, Flags, Ints, side_by_side, slices
from sessrec.data.options import gap_seconds
from sessrec.data.reading import Clicks
from sessrec.data.sessions import Sessions
from sessrec.errors import SessrecError

_CLICKS_AT_ONCE = 2**18  # So that a block stays in the processor's cache.
_ROW_BITS = 32


class Ordered(NamedTuple):
    sessions: Sessions  # Whose `numbers` are places in the two below.
    ids: "pd.Index[str]"
    is_test: Flags | None


def in_order(clicks: Clicks, one_time: bool = False) -> Ordered:
    """Sessions go by their end, and clicks by position, then time. Ties keep file order.

    With `one_time`, all of a session's clicks take the time of its last row. The arrays of
    `clicks` are replaced on the way, so that the largest logs are never in memory twice.
    """
    if clicks.gap:
        _cut_at_gaps(clicks, gap_seconds(clicks.gap))
    codes, count = clicks.visitors, len(clicks.visitor_ids)
    last_rows = np.full(count, -1, np.int32)
    np.maximum.at(last_rows, codes, np.arange(len(codes), dtype=np.int32))
    is_test = None if clicks.is_test is None else _given_split(clicks, clicks.is_test, last_rows)
    ended = np.full(count, -np.inf)
    if clicks.times is None:  # Wherever the file lists them, test sessions come after training.
        by_end = _by_rank(np.zeros(count, bool) if is_test is None else is_test, last_rows)
        ended[by_end] = np.arange(len(by_end))
        clicks.times = ended[codes]
    else:
        if one_time:
            clicks.times = clicks.times[last_rows][codes]
        np.maximum.at(ended, codes, clicks.times)
        by_end = _by_rank(np.unique(ended, return_inverse=True)[1], last_rows)
    places = np.zeros(count, np.int32)
    places[by_end] = np.arange(len(by_end))
    rows, offsets = _grouped(places[codes])
    columns: list[NDArray[Any]] = [clicks.items, clicks.times]
    columns += [] if clicks.order is None else [clicks.order]
    columns = side_by_side(lambda column: column[rows], *columns)
    clicks.items, clicks.times = columns[0], None  # The sessions alone are to hold the times.
    _sort_within(offsets, columns)
    items = clicks.items.astype(np.int64)
    sessions = Sessions(items, columns[1], offsets, ended[by_end], by_end)
    return Ordered(sessions, clicks.visitor_ids, is_test)


def _by_rank(ranks: Ints | Flags, last_rows: Codes) -> Ints:
    """The sessions that have clicks, by rank and then by their last row."""
    order = np.argsort(np.left_shift(ranks, _ROW_BITS, dtype=np.int64) | last_rows)
    return order[np.count_nonzero(last_rows < 0) :]


def _grouped(groups: Codes) -> tuple[Codes, Ints]:
    """A stable argsort, several times quicker as one sort of numbers; and the groups' offsets."""
    keys = np.left_shift(groups, _ROW_BITS, dtype=np.int64)
    keys |= np.arange(len(groups), dtype=np.int32)
    keys.sort()
    return keys.astype(np.int32), np.searchsorted(keys, np.arange(groups.max() + 2) << _ROW_BITS)


def _sort_within(offsets: Ints, columns: list[NDArray[Any]]) -> None:
    """In place, by the last column first; the first is only carried along."""
    carried, *keys = columns
    falls = np.zeros(len(carried) - 1, bool)
    for key in keys:
        falls = (key[1:] < key[:-1]) | (falls & (key[1:] == key[:-1]))
    falls = np.append(falls, False)
    falls[offsets[1:] - 1] = False
    filled = np.flatnonzero(np.diff(offsets))
    # Most sessions of most files are in order already.
    unsorted = filled[np.logical_or.reduceat(falls, offsets[filled])]

    def sort(block: slice) -> None:
        starts = offsets[unsorted[block]]
        lengths = offsets[unsorted[block] + 1] - starts
        for length in np.unique(lengths):  # Sessions of one length are the rows of a matrix.
            firsts = starts[lengths == length, None]
            rows = firsts + np.arange(length)
            order = firsts + np.lexsort([key[rows] for key in keys])
            for column in columns:
                column[rows] = column[order]

    step = max(1, _CLICKS_AT_ONCE * len(filled) // len(carried))
    side_by_side(sort, *slices(len(unsorted), step))


def _cut_at_gaps(clicks: Clicks, gap: float) -> None:
    """Replace visitors by their sessions, each named by its visitor and its first second."""
    assert clicks.times is not None
    rows, offsets = _grouped(clicks.visitors)
    times = clicks.times[rows]
    _sort_within(offsets, [rows, times])
    is_first = np.append(True, np.diff(times) > gap)
    is_first[offsets[:-1]] = True
    seconds = pd.Index(np.floor(times[is_first]).astype(np.int64)).astype("int64[pyarrow]")
    visitors = clicks.visitor_ids[clicks.visitors[rows[is_first]]]
    clicks.visitor_ids = visitors + "@" + seconds.astype("string[pyarrow]")
    clicks.visitors[rows] = np.cumsum(is_first, dtype=np.int32) - 1


def _given_split(clicks: Clicks, click_is_test: Flags, last_rows: Codes) -> Flags:
    is_test = click_is_test[last_rows]
    mixed = clicks.visitors[is_test[clicks.visitors] != click_is_test]
    if len(mixed):
        raise SessrecError(
            f"Session {clicks.visitor_ids[mixed[0]]!r} has rows in both train and test. "
            "Put each session on one side, and give different sessions different ids."
        )
    return is_test
