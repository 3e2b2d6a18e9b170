"""Session-kNN: each of the k nearest sessions adds its cosine to every item that it holds."""

from typing import Self

import numpy as np
import torch

from sessrec.data.arrays import Ints, Singles
from sessrec.data.sessions import Prefixes
from sessrec.models.base import Evidence, Prediction, Recommender
from sessrec.models.config import Config, IndexKind, NeighborCount
from sessrec.models.trace import NeighborTrace, Part, Trace
from sessrec.neighbors.kernels import Lists, compiled
from sessrec.neighbors.session_index import SessionIndex


class SknnConfig(Config):
    SCORING = ("k", "index")

    k: NeighborCount = 100
    index: IndexKind = "train"


class Sknn(Recommender[SknnConfig]):
    def renumbered(self, old_numbers: Ints) -> Self:
        return type(self)(self.config, len(old_numbers), self.timed)

    def _build_index(self, since: float) -> None:
        self.index = SessionIndex(self.sessions, self.item_count)

    def look_up(self, prefixes: Prefixes, settings: SknnConfig) -> Evidence:
        ids, similarity = self.index.search(prefixes, settings.k)
        return Evidence(torch.from_numpy(ids), torch.from_numpy(similarity))

    def decide(self, evidence: Evidence) -> Prediction:
        ids, similarity = evidence.ids.numpy(), evidence.similarity.numpy()

        def trace(row: int) -> Trace:
            present = ids[row] >= 0
            sessions, cosines = ids[row, present], similarity[row, present]

            def values(items: Ints) -> Singles:
                found = self.sessions[sessions]
                asked, clicks = np.nonzero(items[:, None] == found.items)
                votes = np.zeros((len(items), len(found)), np.float32)
                votes[asked, found.owners[clicks]] = cosines[found.owners[clicks]]
                return votes

            neighbors = NeighborTrace(sessions, cosines, cosines / cosines.sum())
            return Trace([Part("", place) for place in range(len(sessions))], values, neighbors)

        scores = np.zeros((self.item_count, len(ids)), np.float32).T  # As ranking reads them.
        _add_votes(self.index.items_of, ids, similarity, scores)
        return Prediction(torch.from_numpy(scores).__getitem__, trace)


@compiled
def _add_votes(items_of: Lists, ids: Ints, similarity: Singles, scores: Singles) -> None:
    offsets, items = items_of
    for query, place in np.ndindex(ids.shape):
        session = ids[query, place]
        if session >= 0:
            for entry in range(offsets[session], offsets[session + 1]):
                scores[query, items[entry]] += similarity[query, place]
