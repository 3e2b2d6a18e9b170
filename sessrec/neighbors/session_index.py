"""Whole sessions, found by the cosine of their sets of items (TSCIA, section 2.1)."""

import heapq

import numpy as np

from sessrec.data.arrays import Ints, Singles
from sessrec.data.sessions import Prefixes, Sessions
from sessrec.neighbors.kernels import (
    Lists,
    Matches,
    compiled,
    group,
    in_threads,
    no_matches,
)

_QUERIES_PER_TASK = 1024


class SessionIndex:
    """An exact inverted index. Searching never changes it."""

    def __init__(self, sessions: Sessions, item_count: int) -> None:
        self.sessions = sessions
        owners = sessions.owners
        self.items_of = group(owners, sessions.items, len(sessions))
        self._sessions_of = group(sessions.items, owners, item_count)
        self._sizes = np.diff(self.items_of.offsets)

    def search(self, prefixes: Prefixes, k: int) -> Matches:
        """The k nearest sessions among those that share an item and ended before the query."""
        found = no_matches(len(prefixes), min(k, len(self.sessions)))
        visible = self.sessions.ended_before(prefixes.times)

        def search_rows(rows: slice) -> None:
            _search(
                self._sessions_of,
                self._sizes,
                prefixes.items,
                prefixes.starts[rows],
                prefixes.stops[rows],
                visible[rows],
                found.ids[rows],
                found.similarity[rows],
            )

        if k:
            in_threads(search_rows, len(prefixes), _QUERIES_PER_TASK)
        return found


@compiled
def _search(
    sessions_of: Lists,
    sizes: Ints,
    items: Ints,
    starts: Ints,
    stops: Ints,
    visible: Ints,
    ids: Ints,
    similarity: Singles,
) -> None:
    shared = np.zeros(len(sizes), np.int32)
    touched = np.empty(len(sizes), np.int64)
    counted_for = np.zeros(len(sessions_of.offsets), np.int32)
    for query in range(len(starts)):
        distinct = found = 0
        for item in items[starts[query] : stops[query]]:
            if counted_for[item] == query + 1:
                continue
            counted_for[item] = query + 1
            distinct += 1
            holders = sessions_of.values[sessions_of.offsets[item] : sessions_of.offsets[item + 1]]
            # Newest first: they win ties, so the heap settles early.
            for session in holders[: np.searchsorted(holders, visible[query])][::-1]:
                if shared[session] == 0:
                    touched[found] = session
                    found += 1
                shared[session] += 1
        heap = [(0.0, -1) for _ in range(ids.shape[1])]
        for session in touched[:found]:
            # The square of Eq. 1 is one division of integers, so equal cosines tie exactly.
            entry = (float(shared[session]) ** 2 / (sizes[session] * distinct), session)
            if entry > heap[0]:
                heapq.heapreplace(heap, entry)
            shared[session] = 0
        for place in range(len(heap) - 1, -1, -1):
            squared, ids[query, place] = heapq.heappop(heap)
            similarity[query, place] = np.sqrt(squared)
