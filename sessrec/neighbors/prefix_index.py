"""ICM-SR's session memory and its intent-guided search (section 2.2 of the paper)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sessrec.data.arrays import Float32s, Floats, Ints, offsets_of
from sessrec.data.sessions import Sessions
from sessrec.neighbors.index import Matches, NeighborIndex
from sessrec.neighbors.kernels import (
    NO_KEY,
    Lists,
    best_first,
    compiled,
    compiled_helper,
    inverted_lists,
    sort_key,
)

_KEYS_PER_TASK = 2**17


class Windows(NamedTuple):
    """Query `i` may see the entries from `starts[i]` up to `stops[i]`."""

    starts: Ints
    stops: Ints


class EncodedEntries(NamedTuple):
    """The vectors of the entries from `first` on."""

    first: int
    vectors: Float32s
    inverse_norms: Float32s

    @classmethod
    def of(cls, first: int, vectors: Float32s) -> "EncodedEntries":
        """The `vectors` of the entries from `first` on, with their norms."""
        return cls(first, vectors, _inverse_norms(vectors))

    def covers(self, start: int, stop: int) -> bool:
        """Whether it has all entries from `start` up to `stop`."""
        return self.first <= start and stop <= self.first + len(self.vectors)


@dataclass(frozen=True)
class VectorQueries:
    """Queries as vectors, and where each may look."""

    vectors: Float32s  # [queries, dim]
    intent: Ints  # [queries, K] entries that led to these items are the first candidates
    windows: Windows
    encoded: EncodedEntries  # They must cover every window.
    candidates: int  # How many entries are compared with a query.

    def __len__(self) -> int:
        return len(self.vectors)


class PrefixIndex(NeighborIndex[VectorQueries]):
    """An entry for each prefix of the sessions, oldest first, found by the cosine of its vector."""

    def __init__(self, sessions: Sessions, item_count: int) -> None:
        super().__init__(sessions, item_count)
        self.entries = sessions.examples()
        self._entries_before = offsets_of(sessions.lengths - 1)
        numbers = np.arange(len(self.entries))
        self._leading_to = inverted_lists(self.entries.targets, numbers, item_count)

    def session_rows(self, ids: Ints) -> Ints:
        return self.entries.sessions[ids]

    def windows(self, times: Floats, size: int | None) -> Windows:
        """The latest `size` entries (None: all) whose sessions ended before each of the `times`."""
        stops = self._entries_before[self.sessions.ended_before(times)]
        return Windows(np.maximum(stops - (size or len(self.entries)), 0), stops)

    def _most_neighbors(self, queries: VectorQueries) -> int:
        widest = np.max(queries.windows.stops - queries.windows.starts, initial=0)
        return min(queries.candidates, int(widest))

    def _queries_per_task(self, queries: VectorQueries) -> int:
        return max(1, _KEYS_PER_TASK // self._most_neighbors(queries))

    def _search(self, queries: VectorQueries, rows: slice, into: Matches) -> None:
        vectors = queries.vectors[rows]
        keys = np.full((len(vectors), self._most_neighbors(queries)), NO_KEY)
        _score_candidates(
            self._leading_to,
            self.entries.targets,
            queries.encoded,
            vectors * _inverse_norms(vectors)[:, None],
            queries.intent[rows],
            Windows(queries.windows.starts[rows], queries.windows.stops[rows]),
            keys,
        )
        best_first(keys, into)


def _inverse_norms(vectors: Float32s) -> Float32s:
    inverse: Float32s = np.einsum("ij,ij->i", vectors, vectors).clip(min=1e-24) ** -0.5
    return inverse


@compiled_helper
def _choose_candidates(
    leading_to: Lists, targets: Ints, intent: Ints, start: int, stop: int, chosen: Ints
) -> Ints:
    offsets, leading = leading_to
    count = 0
    for item in intent:  # Eq. 5, by intent rank and then recency
        entries = leading[offsets[item] : offsets[item + 1]]
        for entry in entries[: np.searchsorted(entries, stop)][::-1]:
            if entry < start or count == len(chosen):
                break
            chosen[count] = entry
            count += 1
    # Footnote 1: fill up with the most recent entries that are not in yet.
    is_intent = np.zeros(len(offsets), np.bool_)
    is_intent[intent] = True
    for entry in range(stop - 1, start - 1, -1):
        if count == len(chosen):
            break
        if not is_intent[targets[entry]]:
            chosen[count] = entry
            count += 1
    return chosen[:count]


@compiled
def _score_candidates(
    leading_to: Lists,
    targets: Ints,
    encoded: EncodedEntries,
    queries: Float32s,
    intent: Ints,
    windows: Windows,
    keys: Ints,
) -> None:
    first_entry, vectors, inverse_norms = encoded
    for row in range(len(queries)):
        start, stop, query = windows.starts[row], windows.stops[row], queries[row]
        chosen = _choose_candidates(leading_to, targets, intent[row], start, stop, keys[row])
        for place in range(len(chosen)):
            entry = chosen[place]
            product = np.float32(0)
            for axis in range(len(query)):
                product += query[axis] * vectors[entry - first_entry, axis]
            cosine = product * inverse_norms[entry - first_entry]  # Eq. 6
            chosen[place] = sort_key(cosine, entry)
