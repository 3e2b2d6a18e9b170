"""Neighbor sessions that each give a vote to the items that they hold."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from sessrec.data.arrays import Float32s, Ints
from sessrec.data.sessions import Sessions
from sessrec.modeling.trace import NeighborTrace, Part, Trace
from sessrec.neighbors.kernels import Lists, compiled


@dataclass(frozen=True)
class SessionVotes:
    """The neighbors of a batch of queries, and how much each one's vote counts."""

    sessions: Sessions
    item_count: int
    ids: Ints  # [queries, k] -1 past the last
    votes: Float32s  # [queries, k]
    # An item's vote fades with its last click's distance from the neighbor's anchor:
    anchors: Ints | None = None  # [queries, k] a click of the indexed sessions
    distance_decay: float = np.inf  # The distance over which it fades by e.

    def sums(self, chosen: Any = slice(None)) -> "scipy.sparse.csr_array[np.float32]":
        """[queries, items] the sum of the `chosen` part of the votes."""
        anchors = self.ids if self.anchors is None else self.anchors
        ids, votes, anchors = (array[chosen].copy() for array in (self.ids, self.votes, anchors))
        clicks_of = Lists(self.sessions.offsets, self.sessions.items)
        found = _add_votes(clicks_of, ids, votes, anchors, 1 / self.distance_decay, self.item_count)
        return scipy.sparse.csr_array(found, (len(ids), self.item_count))

    def trace(self, row: int, neighbors: NeighborTrace) -> Trace:
        """The trace of the query in this `row`, with a part for each of its `neighbors`."""
        count = len(neighbors.sessions)

        def values(items: Ints) -> Float32s:
            # Each neighbor as a query of its own.
            return self.sums(np.s_[row, :count, None])[:, items].toarray().T

        return Trace([Part("", place) for place in range(count)], values, neighbors)


@compiled
def _add_votes(
    clicks_of: Lists, ids: Ints, votes: Float32s, anchors: Ints, decay_rate: float, item_count: int
) -> tuple[Float32s, Ints, Ints]:
    """Sums, their items, and where each query's begin."""
    offsets, items = clicks_of
    most = 0
    for session in ids.ravel():
        most += offsets[session + 1] - offsets[session] if session >= 0 else 0
    most = min(most, len(ids) * item_count)
    sums, voted, starts = np.zeros(most, np.float32), np.empty(most, np.int64), [0]
    # Of each item: its last voter, counted from 1, and the place of that query's sum for it.
    voter_of, place_of = np.zeros(item_count, np.int32), np.empty(item_count, np.int32)
    found = 0
    for query in range(len(ids)):
        first_voter = 1 + query * ids.shape[1]
        for place, session in enumerate(ids[query]):
            if session < 0:
                break
            for click in range(offsets[session + 1] - 1, offsets[session] - 1, -1):
                item = items[click]
                if voter_of[item] == first_voter + place:
                    continue
                if voter_of[item] < first_voter:
                    voted[found], place_of[item] = item, found
                    found += 1
                voter_of[item], vote = first_voter + place, votes[query, place]
                if decay_rate:
                    vote *= np.float32(np.exp(-decay_rate * abs(click - anchors[query, place])))
                sums[place_of[item]] += vote
        starts.append(found)
    return sums[:found], voted[:found], np.array(starts)
