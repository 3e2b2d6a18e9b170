"""RNN-KNN (Jannach and Ludewig, RecSys 2017): a weighted sum of session-kNN and GRU4Rec."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field
from torch import Tensor

from sessrec.data.arrays import Float32s, Floats, Ints
from sessrec.data.sessions import Prefixes
from sessrec.modeling.config import IndexKind, NeighborCount, NeuralConfig
from sessrec.modeling.nn import encoders
from sessrec.modeling.nn.embedding_model import EmbeddingModel
from sessrec.modeling.recommender import Evidence, Prediction
from sessrec.modeling.session_votes import SessionVotes
from sessrec.modeling.sparse_scores import dense
from sessrec.modeling.tensors import to_device, to_host
from sessrec.modeling.trace import NeighborTrace, Part, Trace
from sessrec.neighbors.session_index import SessionIndex

_TINY = 1e-12


class RnnKnnConfig(NeuralConfig):
    SCORING = ("k", "knn_share", "index")

    k: NeighborCount = 500
    knn_share: float = Field(0.03, ge=0, le=1)
    """The weight of the neighbors' votes; the GRU's probabilities have the rest."""
    index: IndexKind = "train"


@dataclass(frozen=True, kw_only=True)
class _Weighted(Evidence):
    knn_shares: Floats  # [queries]


class RnnKnn(EmbeddingModel[RnnKnnConfig]):
    """The two learn apart. An item's vote is the share of the neighbors' cosines that hold it."""

    ENCODER = encoders.Gru

    def _build_index(self, since: float) -> None:
        super()._build_index(since)
        self.index = SessionIndex(self.sessions, self.item_count)

    def find(self, prefixes: Prefixes, features: Tensor, settings: RnnKnnConfig) -> Evidence:
        ids, similarity = (
            to_device(column, self.device) for column in self.index.search(prefixes, settings.k)
        )
        return _Weighted(ids, similarity, knn_shares=np.full(len(ids), settings.knn_share))

    def score(self, evidence: Evidence) -> Prediction:
        assert isinstance(evidence, _Weighted)
        ids, cosines = to_host(evidence.ids), to_host(evidence.similarity)
        share = float(evidence.knn_shares[0])
        weights = cosines * (share / (cosines.sum(1, keepdims=True) + _TINY))
        votes = SessionVotes(self.sessions, self.item_count, ids, weights)
        chances = super().score(evidence).scores.T.softmax(0).T.mul_(1 - share)

        def trace(row: int) -> Trace:
            voted = votes.trace(row, NeighborTrace.by_similarity(ids[row], cosines[row]))

            def values(items: Ints) -> Float32s:
                return np.column_stack([to_host(chances[row])[items], voted.values(items)])

            return Trace([Part("own session: GRU"), *voted.parts], values, voted.neighbors)

        return Prediction(dense(votes.sums()).to(self.device).add_(chances).__getitem__, trace)
