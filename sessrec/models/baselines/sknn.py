"""Session-kNN: each of the k nearest sessions adds its cosine to every item that it holds."""

from typing import ClassVar, Self

import torch

from sessrec.data.arrays import Ints
from sessrec.data.sessions import Prefixes
from sessrec.modeling.config import Config, IndexKind, NeighborCount
from sessrec.modeling.recommender import ConfigT, Evidence, Prediction, Recommender
from sessrec.modeling.session_votes import SessionVotes
from sessrec.modeling.sparse_scores import voted
from sessrec.modeling.trace import NeighborTrace, Trace
from sessrec.neighbors.session_index import SessionIndex


class SknnConfig(Config):
    SCORING: ClassVar[tuple[str, ...]] = ("k", "index")

    k: NeighborCount = 100
    index: IndexKind = "train"


class SessionKnn(Recommender[ConfigT]):
    """It has no weights, so it fits any catalog."""

    def renumbered(self, old_numbers: Ints) -> Self:
        return type(self)(self.config, len(old_numbers), self.timed)


class Sknn(SessionKnn[SknnConfig]):
    def _build_index(self, since: float) -> None:
        self.index = SessionIndex(self.sessions, self.item_count)

    def retrieve(self, prefixes: Prefixes, settings: SknnConfig) -> Evidence:
        ids, similarity = self.index.search(prefixes, settings.k)
        return Evidence(torch.from_numpy(ids), torch.from_numpy(similarity))

    def score(self, evidence: Evidence) -> Prediction:
        ids, cosines = evidence.ids.numpy(), evidence.similarity.numpy()
        votes = SessionVotes(self.sessions, self.item_count, ids, cosines)

        def trace(row: int) -> Trace:
            return votes.trace(row, NeighborTrace.by_similarity(ids[row], cosines[row]))

        return voted(votes.sums(), trace)
