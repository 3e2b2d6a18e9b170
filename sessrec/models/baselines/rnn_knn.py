"""RNN-KNN (Jannach and Ludewig, RecSys 2017): a weighted sum of session-kNN and GRU4Rec."""

from dataclasses import dataclass, field

import numpy as np
from pydantic import Field
from torch import Tensor

from sessrec.data.arrays import Float32s, Ints
from sessrec.data.sessions import Prefixes
from sessrec.modeling.config import NeighborConfig, NeighborCount, NeuralConfig
from sessrec.modeling.evidence import SHARED, EncodedEvidence
from sessrec.modeling.nn import encoders
from sessrec.modeling.prediction import Prediction
from sessrec.modeling.session_votes import SessionVotes
from sessrec.modeling.sparse_scores import dense
from sessrec.modeling.tensors import to_device, to_host
from sessrec.modeling.trace import NeighborTrace, Part, Trace
from sessrec.neighbors.session_index import SessionIndex
from sessrec.training.neural import NeuralRecommender

_TINY = 1e-12


class RnnKnnConfig(NeighborConfig, NeuralConfig):
    """RNN-KNN's settings."""

    SCORING = ("k", "knn_share", "index")

    k: NeighborCount = 500
    knn_share: float = Field(0.03, ge=0, le=1)
    """The weight of the neighbors' votes; the GRU's probabilities have the rest."""


@dataclass(frozen=True, kw_only=True)
class RnnKnnEvidence(EncodedEvidence):
    """The GRU's state, the neighbors, and the weight of their votes."""

    knn_share: float = field(metadata=SHARED)


class RnnKnn(NeuralRecommender[RnnKnnConfig, RnnKnnEvidence]):
    """A weighted sum of a GRU and session-kNN.

    The two learn apart. An item's vote is the share of the neighbors' cosines that hold it.
    """

    CONFIG = RnnKnnConfig
    ENCODER = encoders.Gru

    def build_index(self, since: float) -> None:
        super().build_index(since)
        self.index = SessionIndex(self.sessions, self.item_count)

    def find_neighbors(
        self, prefixes: Prefixes, features: Tensor, settings: RnnKnnConfig
    ) -> RnnKnnEvidence:
        found = self.index.search(prefixes, settings.k)
        return RnnKnnEvidence(
            ids=to_device(found.ids, self.device),
            similarity=to_device(found.similarity, self.device),
            features=features,
            knn_share=settings.knn_share,
        )

    def score(self, evidence: RnnKnnEvidence) -> Prediction:
        ids = to_host(evidence.ids)
        cosines = to_host(evidence.similarity)
        share = evidence.knn_share
        weights = cosines * (share / (cosines.sum(1, keepdims=True) + _TINY))
        votes = SessionVotes(self.sessions, self.item_count, ids, weights)
        probabilities = super().score(evidence).scores.T.softmax(0).T.mul_(1 - share)

        def trace(row: int) -> Trace:
            voted = votes.trace(row, NeighborTrace.by_similarity(ids[row], cosines[row]))

            def values(items: Ints) -> Float32s:
                return np.column_stack([to_host(probabilities[row])[items], voted.values(items)])

            return Trace([Part("own session: GRU"), *voted.parts], values, voted.neighbors)

        return Prediction(
            dense(votes.sums()).to(self.device).add_(probabilities).__getitem__, trace
        )
