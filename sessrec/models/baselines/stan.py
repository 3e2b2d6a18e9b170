"""STAN (Garg, Gupta, Malhotra, Vig and Shroff, SIGIR 2019): session-kNN with three decays."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from sessrec.data.arrays import Float32s, Floats
from sessrec.data.sessions import Prefixes
from sessrec.data.times import DAY
from sessrec.modeling.config import NeighborCount
from sessrec.modeling.recommender import Evidence, Prediction
from sessrec.modeling.session_votes import SessionVotes
from sessrec.modeling.sparse_scores import voted
from sessrec.modeling.tensors import to_host
from sessrec.modeling.trace import NeighborTrace, TimeWeighting, Trace
from sessrec.models.baselines.sknn import SessionKnn, SknnConfig
from sessrec.neighbors.decayed_index import DecayedSessionIndex

_LARGEST_EXPONENT = 80  # Of a float32.


class StanConfig(SknnConfig):
    SCORING = ("k", "index", "click_decay", "age_decay_days", "distance_decay")

    k: NeighborCount = 500
    click_decay: float = Field(2.0, ge=0.01)
    """The paper's λ1: a click's weight falls by e over so many later clicks."""
    age_decay_days: float = Field(80.0, ge=0.001)
    """λ2: a neighbor's weight falls by e over so many days."""
    distance_decay: float = Field(4.0, ge=0.01)
    """λ3: a vote falls by e over so many clicks between its item and the shared one."""


@dataclass(frozen=True, kw_only=True)
class _Anchored(Evidence):
    """`slots` are the anchors."""

    ages: Tensor
    slots: Tensor
    decays: Floats  # [queries, 2] λ2 in seconds, and λ3


class Stan(SessionKnn[StanConfig]):
    def _build_index(self, since: float) -> None:
        self.index = DecayedSessionIndex(self.sessions, self.item_count)

    def retrieve(self, prefixes: Prefixes, settings: StanConfig) -> Evidence:
        seconds = settings.age_decay_days * DAY if self.timed else np.inf
        found = self.index.search(prefixes, settings.k, settings.click_decay, seconds)
        # Counted from the best neighbor: the order of items is the same, and no date is too late.
        ended = self.sessions.ended[found.ids]
        ages = np.where(found.ids >= 0, ended[:, :1] - ended, 0).astype(np.float32)
        return _Anchored(
            torch.from_numpy(found.ids),
            torch.from_numpy(found.cosines),
            ages=torch.from_numpy(ages),
            slots=torch.from_numpy(found.anchors),
            decays=np.tile([seconds, settings.distance_decay], (len(prefixes), 1)),
        )

    def score(self, evidence: Evidence) -> Prediction:
        assert isinstance(evidence, _Anchored)
        ids, cosines, ages = map(to_host, (evidence.ids, evidence.similarity, evidence.ages))
        seconds, reach = evidence.decays[0].tolist()

        def fade(ages: Float32s) -> Float32s:
            weights: Float32s = np.exp((ages / -seconds).clip(max=_LARGEST_EXPONENT))
            return weights

        votes = SessionVotes(
            self.sessions,
            self.item_count,
            ids,
            cosines * fade(ages),
            to_host(evidence.slots),
            reach,
        )

        def trace(row: int) -> Trace:
            neighbors = NeighborTrace.by_similarity(ids[row], cosines[row])
            if self.timed:
                time_weighting = TimeWeighting.of_curve(
                    ages[row, ids[row] >= 0], neighbors.similarity, fade
                )
                neighbors = replace(
                    neighbors, weight=time_weighting.weight, time_weighting=time_weighting
                )
            return votes.trace(row, neighbors)

        return voted(votes.sums(), trace)
