"""From clicks in file order to sessions in the order of their ends."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sessrec.data.arrays import Flags, Int32s, Ints, parallel_map, slices
from sessrec.data.sessions import Sessions
from sessrec.errors import SessrecError
from sessrec.ingest.clicks import Clicks
from sessrec.ingest.columns.ids import EncodedIds
from sessrec.ingest.options import gap_seconds
from sessrec.ingest.sessions import duplicates

_CLICKS_AT_ONCE = 2**18  # So that a block stays in the processor's cache.
_ROW_BITS = 32


class OrderedSessions(NamedTuple):
    """A log's clicks as sessions, before any filter."""

    sessions: Sessions  # Whose `numbers` are places in the two below.
    ids: "pd.Index[str]"
    is_test: Flags | None
    duplicates: int  # Rows that were sent twice, and are left out.


def in_order(clicks: Clicks, one_time: bool = False, is_published: bool = False) -> OrderedSessions:
    """Sessions go by their end, and clicks by position, then time. Ties keep file order.

    With `one_time`, all of a session's clicks take the time of its last row. In a log that
    `is_published`, equal rows of one file stay, as its publisher counts them. The times of
    `clicks` are taken away, so that the largest logs are never in memory twice.
    """
    if clicks.how.gap:
        _cut_at_gaps(clicks, gap_seconds(clicks.how.gap))
    (codes, ids), times, clicks.times = clicks.visitors, clicks.times, None
    exports = duplicates.export_starts(clicks.file_starts, times)
    last_rows = np.full(len(ids), -1, np.int32)
    np.maximum.at(last_rows, codes, np.arange(len(codes), dtype=np.int32))
    is_test = None if clicks.is_test is None else _given_split(clicks, clicks.is_test, last_rows)
    is_timed, ended = times is not None, np.full(len(ids), -np.inf)
    if times is None:  # Wherever the file lists them, test sessions come after training.
        times = np.zeros(len(codes)) if is_test is None else is_test[codes].astype(np.float64)
    elif one_time:
        times = times[last_rows][codes]
    np.maximum.at(ended, codes, times)
    ranks = np.unique(ended, return_inverse=True)[1]
    by_end = _by_rank(ranks, last_rows)
    places = np.zeros(len(ids), np.int32)
    places[by_end] = np.arange(len(by_end))
    rows, offsets = _grouped(places[codes])
    keys = [times] if clicks.order is None else [times, clicks.order]
    keys, times = parallel_map(lambda key: key[rows], *keys), None
    _sort_within(offsets, [rows, *keys])
    items = clicks.items.codes[rows].astype(np.int64)
    sessions = Sessions(items, keys[0], offsets, ended[by_end], by_end)

    is_tied = duplicates.tied_with_previous(offsets, keys)
    is_exact = not is_published and duplicates.times_are_exact(sessions, is_tied)
    kinds = [clicks.items.codes] + ([] if clicks.events is None else [clicks.events])
    is_copy = duplicates.sent_twice(is_tied, rows, kinds, exports, is_exact)
    if is_copy.any():
        sessions = sessions.keep_clicks(~is_copy)
        # A copy must not make its session the more recent of two that end together.
        last_rows[by_end] = np.maximum.reduceat(rows[~is_copy], sessions.offsets[:-1])
        if ((again := places[_by_rank(ranks, last_rows)]) != np.arange(len(sessions))).any():
            sessions = sessions[again.astype(np.int64)]
    if not is_timed:
        ordinals = np.arange(len(sessions), dtype=np.float64)
        sessions = replace(sessions, times=np.repeat(ordinals, sessions.lengths), ended=ordinals)
    return OrderedSessions(sessions, ids, is_test, int(is_copy.sum()))


def _by_rank(ranks: Ints, last_rows: Int32s) -> Ints:
    """The sessions that have clicks, by rank and then by their last row."""
    order = np.argsort(np.left_shift(ranks, _ROW_BITS, dtype=np.int64) | last_rows)
    return order[np.count_nonzero(last_rows < 0) :]


def _grouped(groups: Int32s) -> tuple[Int32s, Ints]:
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
    parallel_map(sort, *slices(len(unsorted), step))


def _cut_at_gaps(clicks: Clicks, gap: float) -> None:
    """Replace visitors by their sessions, each named by its visitor and its first second."""
    assert clicks.times is not None
    codes, ids = clicks.visitors
    rows, offsets = _grouped(codes)
    times = clicks.times[rows]
    _sort_within(offsets, [rows, times])
    is_first = np.append(True, np.diff(times) > gap)
    is_first[offsets[:-1]] = True
    seconds = pd.Index(np.floor(times[is_first]).astype(np.int64)).astype("int64[pyarrow]")
    names = ids[codes[rows[is_first]]] + "@" + seconds.astype("string[pyarrow]")
    codes[rows] = np.cumsum(is_first, dtype=np.int32) - 1
    clicks.visitors = EncodedIds(codes, names)


def _given_split(clicks: Clicks, click_is_test: Flags, last_rows: Int32s) -> Flags:
    is_test = click_is_test[last_rows]
    codes, ids = clicks.visitors
    mixed = codes[is_test[codes] != click_is_test]
    if len(mixed):
        raise SessrecError(
            f"Session {ids[mixed[0]]!r} has rows in both train and test. "
            "Put each session on one side, and give different sessions different ids. "
            "Or split by time with --split ''."
        )
    return is_test
