"""Neighbor sessions that each give a vote to the items that they hold."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from sessrec.data.arrays import Ints, Singles
from sessrec.data.sessions import Sessions
from sessrec.models.trace import NeighborTrace, Part, Trace
from sessrec.neighbors.kernels import Lists, compiled


@dataclass(frozen=True)
class SessionVotes:
    sessions: Sessions
    item_count: int
    ids: Ints  # [queries, k] -1 past the last
    votes: Singles  # [queries, k]
    # An item's vote fades with its last click's distance from the neighbor's anchor:
    anchors: Ints | None = None  # [queries, k] a click of the indexed sessions
    reach: float = np.inf  # The distance over which it fades by e.

    def scores(self) -> Tensor:
        """[queries, items]"""
        return torch.from_numpy(self._add(np.s_[:, :], np.arange(self.item_count)).T)

    def trace(self, row: int, neighbors: NeighborTrace) -> Trace:
        count = len(neighbors.sessions)

        def values(items: Ints) -> Singles:
            # Each neighbor as a query of its own.
            asked, back = np.unique(items, return_inverse=True)
            return self._add(np.s_[row, :count, None], asked)[back]

        return Trace([Part("", place) for place in range(count)], values, neighbors)

    def _add(self, chosen: tuple[int | slice | None, ...], items: Ints) -> Singles:
        """[items, queries] the sum of the votes."""
        anchors = self.ids if self.anchors is None else self.anchors
        ids, votes = self.ids[chosen].copy(), self.votes[chosen].copy()
        row_of = np.full(self.item_count, -1)
        row_of[items] = np.arange(len(items))
        sums = np.zeros((len(items), len(ids)), np.float32)
        clicks_of = Lists(self.sessions.offsets, self.sessions.items)
        _add_votes(clicks_of, ids, votes, anchors[chosen].copy(), 1 / self.reach, row_of, sums)
        return sums


@compiled
def _add_votes(
    clicks_of: Lists,
    ids: Ints,
    votes: Singles,
    anchors: Ints,
    fading: float,
    row_of: Ints,
    sums: Singles,
) -> None:
    offsets, items = clicks_of
    # Summed apart from `sums`, where one query's items lie far from one another.
    totals, voter_of = np.zeros(len(sums), np.float32), np.full(len(sums), -1)
    touched = np.empty(len(sums), np.int64)
    for query in range(len(ids)):
        first_voter, found = query * ids.shape[1], 0
        for place, session in enumerate(ids[query]):
            if session < 0:
                break
            for click in range(offsets[session + 1] - 1, offsets[session] - 1, -1):
                row = row_of[items[click]]
                if row < 0 or voter_of[row] == first_voter + place:
                    continue
                if voter_of[row] < first_voter:
                    touched[found], totals[row] = row, 0
                    found += 1
                voter_of[row], vote = first_voter + place, votes[query, place]
                if fading:
                    vote *= np.float32(np.exp(-fading * abs(click - anchors[query, place])))
                totals[row] += vote
        for row in touched[:found]:
            sums[row, query] = totals[row]
