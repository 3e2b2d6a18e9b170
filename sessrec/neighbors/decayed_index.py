"""STAN's index: sessions found by a cosine that favors late clicks, and by their own recency."""

import heapq
from typing import NamedTuple

import numpy as np

from sessrec.data.arrays import Float32s, Floats, Ints
from sessrec.data.sessions import Prefixes, Sessions
from sessrec.neighbors.kernels import Lists, Queries, compiled, group
from sessrec.neighbors.threads import parallel_for

_QUERIES_PER_TASK = 1024


class Found(NamedTuple):
    ids: Ints  # [queries, k] by cosine times recency; -1 past the last
    cosines: Float32s
    anchors: Ints  # The neighbor's last click on the shared item that the query clicked last.


class DecayedSessionIndex:
    """An exact inverted index. Searching never changes it."""

    def __init__(self, sessions: Sessions, item_count: int) -> None:
        self._sessions = sessions
        self._sessions_of = group(sessions.items, sessions.owners, item_count)
        self._inverse_norms: Floats = (
            np.bincount(self._sessions_of.values).astype(np.float64) ** -0.5
        )

    def search(self, prefixes: Prefixes, k: int, clicks: float, seconds: float) -> Found:
        """A click fades by e over so many later `clicks`, and a session over so many `seconds`."""
        shape = (len(prefixes), min(k, len(self._sessions)))
        found = Found(np.full(shape, -1), np.zeros(shape, np.float32), np.zeros(shape, np.int64))
        # In logs, where no age is too great.
        recency = (self._sessions.ended - self._sessions.ended[-1]) / seconds

        def search_rows(rows: slice) -> None:
            _search(
                self._sessions_of,
                Lists(self._sessions.offsets, self._sessions.items),
                self._inverse_norms,
                recency,
                Queries.of(prefixes[rows], self._sessions),
                1 / clicks,
                Found._make(column[rows] for column in found),
            )

        if k:
            parallel_for(search_rows, len(prefixes), _QUERIES_PER_TASK)
        return found


@compiled
def _search(
    sessions_of: Lists,
    clicks_of: Lists,
    inverse_norms: Floats,
    recency: Floats,
    asked: Queries,
    fading: float,
    into: Found,
) -> None:
    (items, starts, stops, visible), (ids, cosines, anchors) = asked, into
    (offsets, holders), (click_offsets, clicked) = sessions_of, clicks_of
    k, asked_by = ids.shape[1], np.full(len(offsets), -1)
    totals, latest_shared = np.zeros(len(recency)), np.empty(len(recency), np.int64)
    touched = np.empty(len(recency), np.int64)
    for query in range(len(starts)):
        found, squares = 0, 0.0
        for back, item in enumerate(items[starts[query] : stops[query]][::-1]):
            if asked_by[item] == query:
                continue
            asked_by[item], weight = query, max(np.exp(-back * fading), 1e-30)
            squares += weight**2
            for session in holders[offsets[item] : offsets[item + 1]]:
                if session >= visible[query]:
                    break
                if totals[session] == 0:
                    touched[found], latest_shared[session] = session, item
                    found += 1
                totals[session] += weight
        best = [(-np.inf, -1)] * k  # A heap. Of equal merits, the later session is the better.
        for session in touched[:found][::-1]:
            merit = np.log(totals[session] * inverse_norms[session]) + recency[session]
            entry = (np.rint(merit * 1e9), session)  # So that equals tie, whatever their last bit.
            if entry > best[0]:
                heapq.heapreplace(best, entry)
        for place in range(k - 1, -1, -1):
            session = heapq.heappop(best)[1]
            if session < 0:
                continue
            ids[query, place] = session
            cosines[query, place] = totals[session] * inverse_norms[session] / np.sqrt(squares)
            anchor = click_offsets[session + 1] - 1
            while clicked[anchor] != latest_shared[session]:
                anchor -= 1
            anchors[query, place] = anchor
        for session in touched[:found]:
            totals[session] = 0
