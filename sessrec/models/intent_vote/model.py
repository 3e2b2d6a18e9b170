"""IntentVote: neighbors vote for items, and a mixer corrects the encoder's scores with that.

docs/intent-vote.md has the equations.
"""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
import torch
from pydantic import Field, field_validator
from torch import Tensor
from torch.nn import functional

from sessrec.data.arrays import Float32s, Ints
from sessrec.data.sessions import Prefixes, Sessions
from sessrec.modeling.config import NeighborConfig, NeighborCount, NeuralConfig, Recipe
from sessrec.modeling.evidence import EncodedEvidence, no_neighbors
from sessrec.modeling.fast_ops.products import dot_products
from sessrec.modeling.nn import encoders
from sessrec.modeling.prediction import Prediction, Shortlist
from sessrec.modeling.recommender import FitContext
from sessrec.modeling.tensors import to_device, to_host
from sessrec.modeling.trace import Intent, NeighborTrace, Part, TimeWeighting, Trace
from sessrec.models.intent_vote.candidates import Neighbors, QueryItems, weigh_query_items
from sessrec.models.intent_vote.features import (
    COLUMNS,
    CONTEXT_COUNT,
    FEATURE_COUNT,
    POPULARITY_HORIZONS,
    CandidateFeatures,
    VoteEvidence,
    attribute_votes,
    candidate_features,
    time_weights,
)
from sessrec.models.intent_vote.index import WeightedQueries, WeightedSessionIndex
from sessrec.models.intent_vote.mixer import Mixer
from sessrec.models.intent_vote.training import fit_intent_vote
from sessrec.training.neural import NeuralRecommender

_WINDOW = 32  # Latest clicks that find neighbors and count as repeats.
_SEARCHED_INTENT_ITEMS = 24
# How many of its latest sessions a click reaches, and an intent item.
_DEPTHS = np.repeat([300, 60], [_WINDOW, _SEARCHED_INTENT_ITEMS])
_READOUT_SHARE = 0.3
_OWN_PARTS = (
    Part("encoder"),
    Part("repeat", reason="You viewed it"),
    Part("popularity", reason="Popular"),
    Part("bias", reason=None),
)
_HORIZONS_KEY = "memories"  # The key of `horizons` in stored weights.
_ROUNDING = 1e-3  # Exceeds the difference between two ways of computing a dot product.


class IntentVoteConfig(NeighborConfig, NeuralConfig):
    """IntentVote's settings."""

    PAPER: ClassVar[Mapping[str, Any]] = {}
    SCORING = ("k", "intent_items", "extra_items", "index")

    k: NeighborCount = 200
    intent_items: int = Field(100, ge=1, le=2000)
    """How many of the encoder's best items the mixer rescores."""
    extra_items: int = Field(40, ge=0, le=2000)
    """How many more it rescores: the session's own items, then those with the most votes."""
    time_encoding: bool = True
    """Weight neighbors by a learned curve over their age."""
    periods: int = Field(3, ge=1, le=10)
    """How many of the log's last tenths the mixer learns from."""
    dropout: float = Field(
        0.3, ge=0, lt=1, description=NeuralConfig.model_fields["dropout"].description
    )
    patience: int = Field(1, ge=1, description=NeuralConfig.model_fields["patience"].description)

    @field_validator("recipe")
    @classmethod
    def _has_no_paper(cls, recipe: Recipe) -> Recipe:
        if recipe == "paper":
            raise ValueError("intent-vote comes from no paper, so leave out --recipe")
        return recipe


class IntentVote(NeuralRecommender[IntentVoteConfig, EncodedEvidence]):
    """Neighbors vote for items, and a mixer corrects the encoder.

    This is sessrec's own model. `find_neighbors` takes the encoder's best items as the intent, as
    ICM-SR does, and searches for past sessions that share items with it or with the clicks.
    `score` describes some candidates by those sessions' votes, by repeats and by popularity, and
    adds the mixer's correction to their scores. Trained with k=0, it is the encoder alone.

    An item that the encoder never learned has a vector of zeros.
    """

    CONFIG = IntentVoteConfig
    ENCODER = encoders.WeightedClicks
    PARTS_HELP = (
        "'encoder' is the intent's score after the mixer has corrected it, 'repeat' is for an item "
        "clicked already, and 'bias' is the mixer's baseline."
    )

    horizons: Tensor  # Numbers of sessions over which popularity decays.
    time_curve: Tensor  # The half-life in seconds, and the weight that is left at any age.

    def __init__(self, config: IntentVoteConfig, item_count: int, timed: bool) -> None:
        super().__init__(config, item_count, timed)
        self.mixer = Mixer(FEATURE_COUNT, CONTEXT_COUNT)
        self.register_buffer("horizons", torch.ones(len(POPULARITY_HORIZONS)))
        self.register_buffer("time_curve", torch.ones(2))

    def fit(self, sessions: Sessions, context: FitContext) -> None:
        fit_intent_vote(self, sessions, context)

    def export_weights(self) -> dict[str, Tensor]:
        weights = super().export_weights()
        weights[_HORIZONS_KEY] = weights.pop("horizons")
        return weights

    def import_weights(self, weights: dict[str, Tensor]) -> None:
        weights["horizons"] = weights.pop(_HORIZONS_KEY)
        super().import_weights(weights)

    def renumbered(self, old_numbers: Ints) -> Self:
        twin = self.copied()
        twin.item_count = len(old_numbers)
        rows = to_device(old_numbers.clip(max=self.item_count), self.device)
        twin.embedding.weight.data = functional.pad(self.embedding.weight.data, (0, 0, 0, 1))[rows]
        return twin

    def session_vectors(self, features: Tensor) -> Tensor:
        return features[:, 0].add(super().session_vectors(features), alpha=_READOUT_SHARE)

    def build_index(self, since: float) -> None:
        super().build_index(since)
        self.index = WeightedSessionIndex(self.sessions, self.item_count, to_host(self.horizons))
        self._has_mixer, self._is_new = self.mixer.fitted, ~self.table.any(1)
        self._learned = (~self._is_new).nonzero()[:, 0]
        self._has_new = len(self._learned) < self.item_count
        self._learned_table = self.table[self._learned] if self._has_new else self.table

    def find_neighbors(
        self, prefixes: Prefixes, features: Tensor, settings: IntentVoteConfig
    ) -> EncodedEvidence:
        if self._has_mixer:
            return self.search(prefixes, features, settings)
        return EncodedEvidence(**no_neighbors(len(prefixes), self.device), features=features)

    def search(
        self, prefixes: Prefixes, features: Tensor, settings: IntentVoteConfig
    ) -> VoteEvidence:
        """The intent, and the sessions that share most with it and with the clicks.

        `prefixes`, `features` and `settings` are those of `find_neighbors`. Training calls this
        before there is a mixer.
        """
        vectors = self.session_vectors(features)
        scores, rows = self.best_items(vectors, self._learned_table, settings.intent_items)
        intent = self._learned[rows]
        visible = self.sessions.ended_before(prefixes.times)
        clicks = prefixes.latest_clicks(_WINDOW)
        items = np.concatenate([clicks, to_host(intent[:, :_SEARCHED_INTENT_ITEMS])], 1)
        probabilities = to_host(scores.softmax(1))[:, :_SEARCHED_INTENT_ITEMS].copy()
        counts = self.index.session_counts(items, visible)
        weights = weigh_query_items(items, counts, probabilities, visible)
        queries = WeightedQueries(items, weights, _DEPTHS[: items.shape[1]], visible)
        found = self.index.search(queries, settings.k)
        # Counted from the newest visible session, so that no date is too late.
        ages = self.sessions.ended[visible - 1, None] - self.sessions.ended[found.ids]
        return VoteEvidence(
            ids=to_device(found.ids, self.device),
            similarity=to_device(found.similarity, self.device),
            ages=to_device(ages.astype(np.float32).clip(min=0), self.device),
            features=features,
            intent=intent,
            intent_scores=scores,
            clicks=clicks,
            item_weights=weights,
            visible=visible,
            extra_items=settings.extra_items,
        )

    def _time_weights(self, ages: Float32s) -> Float32s:
        return time_weights(ages, *self.time_curve.tolist())

    def describe_candidates(self, evidence: VoteEvidence) -> CandidateFeatures:
        """The items that the mixer is to rescore for this `evidence`, with their features."""
        neighbors = Neighbors(
            to_host(evidence.ids).copy(),
            to_host(evidence.similarity).copy(),
            self._time_weights(to_host(evidence.ages)),
        )
        vectors = self.session_vectors(evidence.features)
        queries = vectors * self.scale(vectors)
        return candidate_features(
            evidence, neighbors, queries, self.table, self._is_new, self.index
        )

    def score(self, evidence: EncodedEvidence) -> Prediction:
        if not isinstance(evidence, VoteEvidence):
            return super().score(evidence)
        described = self.describe_candidates(evidence)
        corrections = self.mixer(described.features, described.context)
        mixed = described.scores + described.new_item_scores + corrections
        # Padding repeats the first candidate.
        is_present = described.candidates >= 0
        items = described.candidates.where(is_present, described.candidates[:, :1])
        scores = mixed.where(is_present, mixed[:, :1])

        def score_rows(rows: slice | Tensor) -> Tensor:
            by_item = dot_products(described.query_vectors[rows], self.table).T
            return by_item.scatter_(0, items[rows].T, scores[rows].T).T

        # Any other item keeps the encoder's score: below the intent's, or 0 if it is new.
        bound = evidence.intent_scores[:, -1:].clamp_min(0 if self._has_new else -torch.inf)
        return Prediction(
            score_rows,
            lambda row: self._trace(evidence[row : row + 1], described, row),
            Shortlist(described.candidates, mixed, bound + _ROUNDING),
        )

    def _trace(self, evidence: VoteEvidence, described: CandidateFeatures, row: int) -> Trace:
        """`evidence` is one query's, which is this `row` of `described`."""
        is_present = described.neighbors.sessions[row] >= 0
        sessions, similarity, by_time = (column[row, is_present] for column in described.neighbors)
        count, candidates = len(sessions), to_host(described.candidates[row])
        # Each neighbor as a query of its own gives its share of every sum.
        alone = Neighbors(sessions[:, None], similarity[:, None], by_time[:, None])
        query_items = QueryItems._make(column.repeat(count, 0) for column in evidence.query_items)

        @torch.inference_mode()
        def values(items: Ints) -> Float32s:
            items, inverse = np.unique(items, return_inverse=True)
            parts = np.zeros((len(items), len(_OWN_PARTS) + count), np.float32)
            parts[:, 0] = to_host(
                self.table[to_device(items, self.device)] @ described.query_vectors[row]
            )
            item_rows, columns = np.nonzero(items[:, None] == candidates)
            chosen = to_device(columns, self.device)
            features = described.features[row, chosen]
            terms, bias = self.mixer.split(features, described.context[row])
            votes = self.index.count_votes(
                alone, query_items, np.tile(items[item_rows], (count, 1))
            )
            from_own_clicks, from_neighbors = attribute_votes(
                terms,
                described.new_item_scores[row, chosen],
                features,
                to_device(votes, self.device),
            )
            encoder, repeat, popularity = (
                terms[:, COLUMNS[group]].sum(1) for group in ("encoder", "repeat", "popularity")
            )
            own = torch.stack([encoder, repeat + from_own_clicks, popularity, bias], 1)
            parts[item_rows] += to_host(torch.cat([own, from_neighbors], 1))
            return parts[inverse]

        ages = to_host(evidence.ages)[0, is_present]
        weighting = TimeWeighting.of_curve(ages, similarity, self._time_weights)
        uses_time = self.timed and self.config.time_encoding
        neighbors = NeighborTrace(
            sessions, similarity, weighting.weight, time_weighting=weighting if uses_time else None
        )
        return Trace(
            [*_OWN_PARTS, *(Part("vote", place) for place in range(count))],
            values,
            neighbors,
            Intent(to_host(evidence.intent[0]), to_host(evidence.intent_scores[0])),
        )
