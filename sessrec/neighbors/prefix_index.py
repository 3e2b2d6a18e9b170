"""ICM-SR's session memory and its intent-guided search (section 2.2 of the paper)."""

from typing import NamedTuple

import numpy as np

from sessrec.data.arrays import Float32s, Floats, Ints, offsets_of
from sessrec.data.sessions import Sessions
from sessrec.neighbors.kernels import (
    NOBODY,
    Lists,
    Matches,
    best_first,
    compiled,
    compiled_helper,
    group,
    no_matches,
    sort_key,
)
from sessrec.neighbors.threads import parallel_for

_KEYS_PER_TASK = 2**17


class Windows(NamedTuple):
    """Query `i` may see the entries from `starts[i]` up to `stops[i]`."""

    starts: Ints
    stops: Ints


class Encoded(NamedTuple):
    """The vectors of the entries from `first` on."""

    first: int
    vectors: Float32s
    inverse_norms: Float32s

    @classmethod
    def of(cls, first: int, vectors: Float32s) -> "Encoded":
        return cls(first, vectors, _inverse_norms(vectors))

    def covers(self, start: int, stop: int) -> bool:
        return self.first <= start and stop <= self.first + len(self.vectors)


class PrefixIndex:
    """One entry for each prefix of the sessions, oldest first. Searching never changes it."""

    def __init__(self, sessions: Sessions, item_count: int) -> None:
        self._sessions = sessions
        self.entries = sessions.examples()
        self._entries_before = offsets_of(sessions.lengths - 1)
        self._leading_to = group(self.entries.targets, np.arange(len(self.entries)), item_count)

    def windows(self, times: Floats, size: int | None) -> Windows:
        """The latest `size` entries (None: all) whose sessions ended before each time."""
        stops = self._entries_before[self._sessions.ended_before(times)]
        return Windows(np.maximum(stops - (size or len(self.entries)), 0), stops)

    def search(
        self,
        queries: Float32s,
        intent: Ints,
        windows: Windows,
        encoded: Encoded,
        candidates: int,
        k: int,
    ) -> Matches:
        """The k nearest of each query's candidates. `encoded` must cover every window."""
        queries = queries * _inverse_norms(queries)[:, None]
        candidates = min(candidates, int(np.max(windows.stops - windows.starts)))
        found = no_matches(len(queries), min(k, candidates))

        def search_rows(rows: slice) -> None:
            keys = np.full((rows.stop - rows.start, candidates), NOBODY)
            _score_candidates(
                self._leading_to,
                self.entries.targets,
                encoded,
                queries[rows],
                intent[rows],
                Windows(windows.starts[rows], windows.stops[rows]),
                keys,
            )
            found.ids[rows], found.similarity[rows] = best_first(keys, found.ids.shape[1])

        if found.ids.size:
            parallel_for(search_rows, len(queries), max(1, _KEYS_PER_TASK // candidates))
        return found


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
    encoded: Encoded,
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
