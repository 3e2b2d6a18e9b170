"""Sessions as one flat array with offsets, and prefixes as views into it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from sessrec.data.arrays import Flags, Floats, Ints, Rows, offsets_of, ranges
from sessrec.once import cached_once


@dataclass(frozen=True)
class Prefixes:
    """Queries. Query `i` is `items[starts[i]:stops[i]]`, asked at `times[i]`."""

    items: Ints
    starts: Ints
    stops: Ints
    times: Floats

    @classmethod
    def single(cls, items: Ints, time: float) -> Self:
        """One query, of these `items` at this `time`."""
        return cls(items, np.array([0]), np.array([len(items)]), np.array([time], np.float64))

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: Rows) -> Self:
        return replace(
            self, starts=self.starts[rows], stops=self.stops[rows], times=self.times[rows]
        )

    def clicks(self) -> tuple[Ints, Ints]:
        """The query and the item of every click."""
        lengths = self.stops - self.starts
        return np.repeat(np.arange(len(self)), lengths), self.items[ranges(self.starts, lengths)]

    def latest_clicks(self, count: int) -> Ints:
        """[queries, count] items, the latest first; -1 past a query's first click."""
        places = self.stops[:, None] - np.arange(1, count + 1)
        return np.where(places >= self.starts[:, None], self.items[places.clip(min=0)], -1)


@dataclass(frozen=True)
class Examples:
    """Prefixes with the click that followed each, in session order."""

    prefixes: Prefixes
    targets: Ints
    sessions: Ints  # The row of each example's session.
    lengths: Ints  # Clicks in the prefix, unknown items included.

    def __len__(self) -> int:
        return len(self.targets)

    def __getitem__(self, rows: Rows) -> "Examples":
        return Examples(
            self.prefixes[rows], self.targets[rows], self.sessions[rows], self.lengths[rows]
        )


@dataclass(frozen=True)
class Sessions:
    """Sessions in the order in which they ended: a later row is a more recent session."""

    items: Ints  # [clicks]
    times: Floats  # [clicks] Unix seconds; in a log without times, the session's ordinal
    offsets: Ints  # [sessions + 1]
    ended: Floats  # [sessions]
    numbers: Ints  # [sessions] row in the whole dataset, which holds the user's ids

    def __len__(self) -> int:
        return len(self.ended)

    def __getitem__(self, rows: Rows) -> "Sessions":
        lengths = self.lengths[rows]
        clicks: Ints | Flags
        if isinstance(rows, np.ndarray) and rows.dtype == bool:  # An eighth of the memory.
            clicks = np.repeat(rows.astype(bool), self.lengths)
        else:
            clicks = ranges(self.offsets[:-1][rows], lengths)
        return Sessions(
            self.items[clicks],
            self.times[clicks],
            offsets_of(lengths),
            self.ended[rows],
            self.numbers[rows],
        )

    @cached_once
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    @property
    def owners(self) -> Ints:
        """The row of each click's session."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @property
    def example_count(self) -> int:
        return len(self.items) - len(self)

    def clicks_of(self, row: int) -> slice:
        """Where the session in this `row` stands in `items` and `times`."""
        return slice(self.offsets[row], self.offsets[row + 1])

    def item_sequences(self) -> Iterator[Ints]:
        """Each session's items, oldest first."""
        return (self.items[start:stop] for start, stop in pairwise(self.offsets))

    def ended_before(self, times: Floats) -> Ints:
        """How many sessions ended strictly before each of the `times`. Only these may be neighbors.

        A session never ends before one of its own clicks, so this also keeps a query from
        finding itself.
        """
        return np.searchsorted(self.ended, times, side="left")

    def keep_clicks(self, keep: Flags) -> "Sessions":
        """Only the clicks to `keep`, without any session left empty. End times stay the same."""
        lengths = np.diff(self.offsets - np.searchsorted(np.flatnonzero(~keep), self.offsets))
        left = lengths > 0
        kept = self.items[keep], self.times[keep], offsets_of(lengths[left])
        return Sessions(*kept, self.ended[left], self.numbers[left])

    def whole(self, rows: Ints) -> Prefixes:
        """The sessions in these `rows`, each as one prefix."""
        return Prefixes(self.items, self.offsets[rows], self.offsets[rows + 1], self.ended[rows])

    def examples(self, known_items: int | None = None) -> Examples:
        """Every prefix and its next click.

        Items numbered `known_items` or higher are skipped in prefixes, which can leave a prefix
        empty. They stay as targets.
        """
        known = self.items < (np.inf if known_items is None else known_items)
        known_before = offsets_of(known)
        counts = self.lengths - 1
        sessions = np.repeat(np.arange(len(self)), counts)
        firsts = self.offsets[sessions]
        nexts = ranges(self.offsets[:-1] + 1, counts)
        prefixes = Prefixes(
            self.items[known], known_before[firsts], known_before[nexts], self.times[nexts - 1]
        )
        return Examples(prefixes, self.items[nexts], sessions, nexts - firsts)
