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
from sessrec.data.sessions import Prefixes
from sessrec.modeling.config import IndexKind, NeighborCount, NeuralConfig, Recipe
from sessrec.modeling.nn import encoders
from sessrec.modeling.nn.embedding_model import EmbeddingModel
from sessrec.modeling.recommender import Evidence, Prediction, Shortlist
from sessrec.modeling.tensors import dot_products, to_device, to_host
from sessrec.modeling.trace import Intent, NeighborTrace, Part, TimeWeighting, Trace
from sessrec.models.intent_vote import features
from sessrec.models.intent_vote.candidates import Cues, Voters, weigh_cues
from sessrec.models.intent_vote.features import COLUMNS, Poll, Tally
from sessrec.models.intent_vote.index import WeightedSessionIndex
from sessrec.models.intent_vote.mixer import Mixer

_WINDOW = 32  # Latest clicks that find neighbors and count as repeats.
_INTENT_CUES = 24
_DEPTHS = np.repeat([300, 60], [_WINDOW, _INTENT_CUES])  # Latest sessions that each cue reaches.
_READOUT_SHARE = 0.3
_OWN_PARTS = Part("encoder"), Part("repeat"), Part("popularity"), Part("bias")
_ROUNDING = 1e-3  # More than two ways of taking one product can differ by.


class IntentVoteConfig(NeuralConfig):
    PAPER: ClassVar[Mapping[str, Any]] = {}
    SCORING = ("k", "intent_items", "extra_items", "index")

    k: NeighborCount = 200
    intent_items: int = Field(100, ge=1, le=2000)
    """How many of the encoder's best items the mixer rescores."""
    extra_items: int = Field(40, ge=0, le=2000)
    """How many more it rescores: the session's own items, then those with the most votes."""
    time_encoding: bool = True
    """Weight neighbors by a learned curve over their age."""
    index: IndexKind = "train"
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

    def without_neighbors(self) -> Self:
        """The intent stays: here it is what gets scored, not only what retrieves."""
        return self.model_copy(update={"k": 0})


def time_weights(ages: Float32s, half_life: float, floor: float) -> Float32s:
    weights: Float32s = floor + (1 - floor) * np.exp2(ages / np.float32(-half_life))
    return weights


class IntentVote(EmbeddingModel[IntentVoteConfig]):
    """An item that the encoder never learned has a vector of zeros."""

    ENCODER = encoders.WeightedClicks

    memories: Tensor  # Numbers of sessions over which popularity fades.
    time_curve: Tensor  # The half-life in seconds, and the weight that is left at any age.

    def __init__(self, config: IntentVoteConfig, item_count: int, timed: bool) -> None:
        super().__init__(config, item_count, timed)
        self.mixer = Mixer(features.FEATURE_COUNT, features.CONTEXT_COUNT)
        self.register_buffer("memories", torch.ones(len(features.POPULARITY_MEMORIES)))
        self.register_buffer("time_curve", torch.ones(2))

    def renumbered(self, old_numbers: Ints) -> Self:
        twin = self.copied()
        twin.item_count = len(old_numbers)
        rows = to_device(old_numbers.clip(max=self.item_count), self.device)
        twin.embedding.weight.data = functional.pad(self.embedding.weight.data, (0, 0, 0, 1))[rows]
        return twin

    def session_vectors(self, features: Tensor) -> Tensor:
        return features[:, 0].add(super().session_vectors(features), alpha=_READOUT_SHARE)

    def _build_index(self, since: float) -> None:
        super()._build_index(since)
        self.index = WeightedSessionIndex(self.sessions, self.item_count, to_host(self.memories))
        self._mixes, self._is_new = self.mixer.fitted, ~self.table.any(1)
        self._learned = (~self._is_new).nonzero()[:, 0]
        self._has_new = len(self._learned) < self.item_count
        self._learned_table = self.table[self._learned] if self._has_new else self.table

    def find(self, prefixes: Prefixes, features: Tensor, settings: IntentVoteConfig) -> Evidence:
        search = self.poll if self._mixes else super().find
        return search(prefixes, features, settings)

    def poll(self, prefixes: Prefixes, features: Tensor, settings: IntentVoteConfig) -> Poll:
        """The intent, and the sessions that share most with it and with the clicks."""
        vectors = self.session_vectors(features)
        scores, rows = self.best_items(vectors, self._learned_table, settings.intent_items)
        intent = self._learned[rows]
        visible = self.sessions.ended_before(prefixes.times)
        clicks = prefixes.latest_clicks(_WINDOW)
        cues = np.concatenate([clicks, to_host(intent[:, :_INTENT_CUES])], 1)
        chances = to_host(scores.softmax(1))[:, :_INTENT_CUES].copy()
        weights = weigh_cues(cues, self.index.counts(cues, visible), chances, visible)
        found = self.index.search(cues, weights, _DEPTHS[: cues.shape[1]], visible, settings.k)
        # Counted from the newest visible session, so that no date is too late.
        ages = self.sessions.ended[visible - 1, None] - self.sessions.ended[found.ids]
        return Poll(
            to_device(found.ids, self.device),
            to_device(found.similarity, self.device),
            ages=to_device(ages.astype(np.float32).clip(min=0), self.device),
            features=features,
            intent=intent,
            intent_scores=scores,
            clicks=clicks,
            cue_weights=weights,
            visible=visible,
            room=np.full(len(clicks), settings.extra_items),
        )

    def _time_weights(self, ages: Float32s) -> Float32s:
        return time_weights(ages, *self.time_curve.tolist())

    def count(self, poll: Poll) -> Tally:
        fresh = self._time_weights(to_host(poll.ages))
        voters = Voters(to_host(poll.ids).copy(), to_host(poll.similarity).copy(), fresh)
        vectors = self.session_vectors(poll.features)
        queries = vectors * self.scale(vectors)
        return features.count(poll, voters, queries, self.table, self._is_new, self.index)

    def score(self, evidence: Evidence) -> Prediction:
        if not isinstance(evidence, Poll):
            return super().score(evidence)
        counted = self.count(evidence)
        mixed = counted.scores + counted.lifts + self.mixer(counted.features, counted.context)
        # Padding repeats the first candidate.
        present = counted.candidates >= 0
        items = counted.candidates.where(present, counted.candidates[:, :1])
        scores = mixed.where(present, mixed[:, :1])

        def score_rows(rows: slice | Tensor) -> Tensor:
            by_item = dot_products(counted.queries[rows], self.table).T
            return by_item.scatter_(0, items[rows].T, scores[rows].T).T

        ceiling = evidence.intent_scores[:, -1:].clamp_min(0 if self._has_new else -torch.inf)
        return Prediction(
            score_rows,
            lambda row: self._trace(evidence[row : row + 1], counted, row),
            Shortlist(counted.candidates, mixed, ceiling + _ROUNDING),
        )

    def _trace(self, poll: Poll, counted: Tally, row: int) -> Trace:
        present = counted.voters.sessions[row] >= 0
        sessions, similarity, fresh = (column[row, present] for column in counted.voters)
        count, candidates = len(sessions), to_host(counted.candidates[row])
        # Each neighbor as a query of its own gives its share of every sum.
        alone = Voters(sessions[:, None], similarity[:, None], fresh[:, None])
        cues = Cues._make(column.repeat(count, 0) for column in poll.cues)

        @torch.inference_mode()
        def values(items: Ints) -> Float32s:
            items, back = np.unique(items, return_inverse=True)
            parts = np.zeros((len(items), len(_OWN_PARTS) + count), np.float32)
            parts[:, 0] = to_host(self.table[to_device(items, self.device)] @ counted.queries[row])
            asked, places = np.nonzero(items[:, None] == candidates)
            chosen = to_device(places, self.device)
            features = counted.features[row, chosen]
            terms, bias = self.mixer.split(features, counted.context[row])
            votes = to_device(
                self.index.count_votes(alone, cues, np.tile(items[asked], (count, 1))), self.device
            )
            lifted, borrowed = features.share_out(
                terms, counted.lifts[row, chosen], features, votes
            )
            encoder, repeat, popularity = (
                terms[:, COLUMNS[part.label]].sum(1) for part in _OWN_PARTS[:3]
            )
            own = torch.stack([encoder, repeat + lifted, popularity, bias], 1)
            parts[asked] += to_host(torch.cat([own, borrowed], 1))
            return parts[back]

        time_weighting = TimeWeighting.of_curve(
            to_host(poll.ages)[0, present], similarity, self._time_weights
        )
        by_age = self.timed and self.config.time_encoding
        neighbors = NeighborTrace(
            sessions,
            similarity,
            time_weighting.weight,
            time_weighting=time_weighting if by_age else None,
        )
        return Trace(
            [*_OWN_PARTS, *(Part("vote", place) for place in range(count))],
            values,
            neighbors,
            Intent(to_host(poll.intent[0]), to_host(poll.intent_scores[0])),
        )
