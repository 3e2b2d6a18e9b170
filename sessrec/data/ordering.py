"""From clicks in file order to sessions in the order of their ends."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from sessrec.data.arrays import Codes, Flags, Floats, Ints, ranges, slices
from sessrec.data.options import gap_seconds
from sessrec.data.reading import Clicks
from sessrec.data.sessions import Sessions
from sessrec.errors import SessrecError

_CLICKS_AT_ONCE = 2**16  # Sorts of this size stay in the processor's cache.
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
    by_end = np.argsort(last_rows)[(last_rows < 0).sum() :]
    ended = np.full(count, -np.inf)
    if clicks.times is None:  # Wherever the file lists them, test sessions come after training.
        by_end = by_end if is_test is None else by_end[np.argsort(is_test[by_end], kind="stable")]
        ended[by_end] = np.arange(len(by_end))
    else:
        if one_time:
            clicks.times = clicks.times[last_rows][codes]
        np.maximum.at(ended, codes, clicks.times)
        by_end = by_end[np.argsort(ended[by_end], kind="stable")]
    places = np.zeros(count, np.int32)
    places[by_end] = np.arange(len(by_end))
    rows, offsets = _grouped(places[codes])
    times = (
        np.repeat(ended[by_end], np.diff(offsets)) if clicks.times is None else clicks.times[rows]
    )
    clicks.times, clicks.items = None, clicks.items[rows]
    keys = [times] if clicks.order is None else [times, clicks.order[rows]]
    _sort_within(offsets, keys, clicks.items)
    items = clicks.items.astype(np.int64)
    return Ordered(
        Sessions(items, times, offsets, ended[by_end], by_end), clicks.visitor_ids, is_test
    )


def _grouped(groups: Codes) -> tuple[Codes, Ints]:
    """A stable argsort, several times quicker as one sort of numbers; and the groups' offsets."""
    keys = np.left_shift(groups, _ROW_BITS, dtype=np.int64)
    keys |= np.arange(len(groups), dtype=np.int32)
    keys.sort()
    return keys.astype(np.int32), np.searchsorted(keys, np.arange(groups.max() + 2) << _ROW_BITS)


def _sort_within(offsets: Ints, keys: list[Floats], carried: Codes) -> None:
    """In place, by the last key first. Most sessions of most files are in order already."""
    falls = np.zeros(len(carried) - 1, bool)
    for key in keys:
        falls = (key[1:] < key[:-1]) | (falls & (key[1:] == key[:-1]))
    falls = np.append(falls, False)
    falls[offsets[1:] - 1] = False
    filled = np.flatnonzero(np.diff(offsets))
    unsorted = filled[np.logical_or.reduceat(falls, offsets[filled])]
    step = max(1, _CLICKS_AT_ONCE * len(filled) // len(carried))
    for block in slices(len(unsorted), step):
        starts, lengths = (
            offsets[unsorted[block]],
            offsets[unsorted[block] + 1] - offsets[unsorted[block]],
        )
        rows = ranges(starts, lengths)
        order = rows[np.lexsort((*(key[rows] for key in keys), np.repeat(starts, lengths)))]
        carried[rows] = carried[order]
        for key in keys:
            key[rows] = key[order]


def _cut_at_gaps(clicks: Clicks, gap: float) -> None:
    """Replace visitors by their sessions, each named by its visitor and its first second."""
    assert clicks.times is not None
    rows, offsets = _grouped(clicks.visitors)
    times = clicks.times[rows]
    _sort_within(offsets, [times], rows)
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
