"""STAN's index: sessions found by a cosine that favors late clicks, and by their own recency."""

import heapq
from dataclasses import dataclass

import numpy as np

from sessrec.data.arrays import Float32s, Floats, Ints
from sessrec.data.sessions import Prefixes, Sessions
from sessrec.neighbors.index import Matches, NeighborIndex
from sessrec.neighbors.kernels import Lists, Queries, compiled, inverted_lists


@dataclass(frozen=True)
class DecayedQueries:
    """Prefixes, and over how much a weight falls by e."""

    prefixes: Prefixes
    click_decay: float  # A click's, in later clicks.
    age_decay: float  # A session's, in seconds.

    def __len__(self) -> int:
        return len(self.prefixes)


class DecayedSessionIndex(NeighborIndex[DecayedQueries]):
    """An exact inverted index. Neighbors go by recency times their similarity, a cosine."""

    def __init__(self, sessions: Sessions, item_count: int) -> None:
        super().__init__(sessions, item_count)
        self._sessions_of = inverted_lists(sessions.items, sessions.owners, item_count)
        sizes = np.bincount(self._sessions_of.values).astype(np.float64)
        self._inverse_norms: Floats = sizes**-0.5

    def _search(self, queries: DecayedQueries, rows: slice, into: Matches) -> None:
        # In logs, where no age is too great.
        recency = (self.sessions.ended - self.sessions.ended[-1]) / queries.age_decay
        _search(
            self._sessions_of,
            self._inverse_norms,
            recency,
            Queries.of(queries.prefixes[rows], self.sessions),
            1 / queries.click_decay,
            into.ids,
            into.similarity,
        )

    def anchors(self, prefixes: Prefixes, ids: Ints) -> Ints:
        """[queries, k] each neighbor's last click on the shared item that its query clicked last.

        `ids` are the neighbors of the `prefixes`.
        """
        clicks_of = Lists(self.sessions.offsets, self.sessions.items)
        return _anchors(clicks_of, Queries.of(prefixes, self.sessions), ids, self.item_count)


@compiled
def _anchors(clicks_of: Lists, asked: Queries, ids: Ints, item_count: int) -> Ints:
    (offsets, clicked), (items, starts, stops, _) = clicks_of, asked
    anchors = np.zeros(ids.shape, np.int64)
    last_click_on = np.full(item_count, -1)  # In the query.
    for query in range(len(ids)):
        for click in range(starts[query], stops[query]):
            last_click_on[items[click]] = click
        for place, session in enumerate(ids[query]):
            if session < 0:
                break
            latest = 0
            for click in range(offsets[session], offsets[session + 1]):
                if last_click_on[clicked[click]] >= latest:
                    latest, anchors[query, place] = last_click_on[clicked[click]], click
        for click in range(starts[query], stops[query]):
            last_click_on[items[click]] = -1
    return anchors


@compiled
def _search(
    sessions_of: Lists,
    inverse_norms: Floats,
    recency: Floats,
    asked: Queries,
    decay_rate: float,
    ids: Ints,
    cosines: Float32s,
) -> None:
    (offsets, holders), (items, starts, stops, visible) = sessions_of, asked
    k, asked_by = ids.shape[1], np.full(len(offsets), -1)
    totals, touched = np.zeros(len(recency)), np.empty(len(recency), np.int64)
    for query in range(len(starts)):
        found, squares = 0, 0.0
        for back, item in enumerate(items[starts[query] : stops[query]][::-1]):
            if asked_by[item] == query:
                continue
            asked_by[item], weight = query, max(np.exp(-back * decay_rate), 1e-30)
            squares += weight**2
            for session in holders[offsets[item] : offsets[item + 1]]:
                if session >= visible[query]:
                    break
                if totals[session] == 0:
                    touched[found] = session
                    found += 1
                totals[session] += weight
        best = [(-np.inf, -1)] * k  # A heap. Of equal scores, the later session is the better.
        for session in touched[:found][::-1]:
            score = np.log(totals[session] * inverse_norms[session]) + recency[session]
            entry = (np.rint(score * 1e9), session)  # So that equals tie, whatever their last bit.
            if entry > best[0]:
                heapq.heapreplace(best, entry)
        for place in range(k - 1, -1, -1):
            session = heapq.heappop(best)[1]
            if session < 0:
                continue
            ids[query, place] = session
            cosines[query, place] = totals[session] * inverse_norms[session] / np.sqrt(squares)
        for session in touched[:found]:
            totals[session] = 0
