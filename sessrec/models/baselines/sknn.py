"""Session-kNN: each of the k nearest sessions adds its cosine to every item that it holds."""

from typing import ClassVar, Self

import torch

from sessrec.data.arrays import Ints
from sessrec.data.sessions import Prefixes
from sessrec.modeling.config import Config, NeighborConfig
from sessrec.modeling.evidence import Evidence
from sessrec.modeling.prediction import Prediction
from sessrec.modeling.recommender import ConfigT, EvidenceT, Recommender
from sessrec.modeling.session_votes import SessionVotes
from sessrec.modeling.sparse_scores import from_votes
from sessrec.modeling.trace import NeighborTrace, Trace
from sessrec.neighbors.session_index import SessionIndex


class KnnRecommender(Recommender[ConfigT, EvidenceT]):
    """A model that only counts its neighbors' votes. It has no weights, so it fits any catalog."""

    CONFIG: ClassVar[type[Config]] = NeighborConfig

    def renumbered(self, old_numbers: Ints) -> Self:
        return type(self)(self.config, len(old_numbers), self.timed)


class Sknn(KnnRecommender[NeighborConfig, Evidence]):
    """The items of the most similar sessions."""

    def build_index(self, since: float) -> None:
        self.index = SessionIndex(self.sessions, self.item_count)

    def retrieve(self, prefixes: Prefixes, settings: NeighborConfig) -> Evidence:
        found = self.index.search(prefixes, settings.k)
        return Evidence(
            ids=torch.from_numpy(found.ids), similarity=torch.from_numpy(found.similarity)
        )

    def score(self, evidence: Evidence) -> Prediction:
        ids, cosines = evidence.ids.numpy(), evidence.similarity.numpy()
        votes = SessionVotes(self.sessions, self.item_count, ids, cosines)

        def trace(row: int) -> Trace:
            return votes.trace(row, NeighborTrace.by_similarity(ids[row], cosines[row]))

        return from_votes(votes.sums(), trace)
