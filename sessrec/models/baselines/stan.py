"""STAN (Garg, Gupta, Malhotra, Vig and Shroff, SIGIR 2019): session-kNN with three decays."""

from dataclasses import dataclass, field, replace

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from sessrec.data.arrays import Float32s
from sessrec.data.sessions import Prefixes
from sessrec.data.times import DAY
from sessrec.modeling.config import NeighborConfig, NeighborCount
from sessrec.modeling.evidence import PER_NEIGHBOR, SHARED, AgedEvidence
from sessrec.modeling.prediction import Prediction
from sessrec.modeling.session_votes import SessionVotes
from sessrec.modeling.sparse_scores import from_votes
from sessrec.modeling.tensors import to_host
from sessrec.modeling.trace import NeighborTrace, TimeWeighting, Trace
from sessrec.models.baselines.sknn import KnnRecommender
from sessrec.neighbors.decayed_index import DecayedQueries, DecayedSessionIndex

_LARGEST_EXPONENT = 80  # Of a float32.


class StanConfig(NeighborConfig):
    """STAN's settings."""

    SCORING = ("k", "index", "click_decay", "age_decay_days", "distance_decay")

    k: NeighborCount = 500
    click_decay: float = Field(2.0, ge=0.01)
    """The paper's λ1: a click's weight falls by e over so many later clicks."""
    age_decay_days: float = Field(80.0, ge=0.001)
    """λ2: a neighbor's weight falls by e over so many days."""
    distance_decay: float = Field(4.0, ge=0.01)
    """λ3: a vote falls by e over so many clicks between its item and the shared one."""


@dataclass(frozen=True, kw_only=True)
class StanEvidence(AgedEvidence):
    """Neighbors, and the click of each that its votes fade away from."""

    anchors: Tensor = field(metadata=PER_NEIGHBOR)
    settings: StanConfig = field(metadata=SHARED)


class Stan(KnnRecommender[StanConfig, StanEvidence]):
    """Session-kNN that favors late clicks and recent sessions."""

    CONFIG = StanConfig

    def build_index(self, since: float) -> None:
        self.index = DecayedSessionIndex(self.sessions, self.item_count)

    def _age_decay(self, settings: StanConfig) -> float:
        return settings.age_decay_days * DAY if self.timed else np.inf

    def retrieve(self, prefixes: Prefixes, settings: StanConfig) -> StanEvidence:
        queries = DecayedQueries(prefixes, settings.click_decay, self._age_decay(settings))
        found = self.index.search(queries, settings.k)
        # Counted from the best neighbor: the order of items is the same, and no date is too late.
        ended = self.sessions.ended[found.ids]
        ages = np.where(found.ids >= 0, ended[:, :1] - ended, 0).astype(np.float32)
        return StanEvidence(
            ids=torch.from_numpy(found.ids),
            similarity=torch.from_numpy(found.similarity),
            ages=torch.from_numpy(ages),
            anchors=torch.from_numpy(self.index.anchors(prefixes, found.ids)),
            settings=settings,
        )

    def score(self, evidence: StanEvidence) -> Prediction:
        ids, cosines, ages = map(to_host, (evidence.ids, evidence.similarity, evidence.ages))
        seconds = self._age_decay(evidence.settings)

        def fade(ages: Float32s) -> Float32s:
            weights: Float32s = np.exp((ages / -seconds).clip(max=_LARGEST_EXPONENT))
            return weights

        votes = SessionVotes(
            self.sessions,
            self.item_count,
            ids,
            cosines * fade(ages),
            to_host(evidence.anchors),
            evidence.settings.distance_decay,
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

        return from_votes(votes.sums(), trace)
