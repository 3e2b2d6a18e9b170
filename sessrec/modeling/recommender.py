"""What every model does: look up evidence for prefixes, then score the catalog with it."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from dataclasses import dataclass, fields, replace
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from sessrec.data.arrays import Ints
from sessrec.data.sessions import Prefixes, Sessions
from sessrec.errors import SessrecError
from sessrec.modeling.config import Config
from sessrec.modeling.trace import Trace
from sessrec.once import cached_once

ConfigT = TypeVar("ConfigT", bound=Config)

_BY_NEIGHBOR = ["ids", "similarity", "ages", "slots"]


@dataclass(frozen=True)
class Evidence:
    """What a model found out about each query. It fills in the fields that it has a use for."""

    ids: Tensor  # [queries, k] the neighbors, best first; -1 past the last
    similarity: Tensor  # [queries, k]
    ages: Tensor | None = None  # [queries, k] in seconds
    slots: Tensor | None = None  # [queries, k] each neighbor's row in `bank`
    bank: Tensor | None = None  # [any, dim] neighbors' vectors, shared by all queries
    features: Tensor | None = None  # [queries, features, dim] from the encoder
    intent: Tensor | None = None  # [queries, K] items
    intent_scores: Tensor | None = None  # [queries, K]

    def __getitem__(self, rows: int | slice | Tensor) -> Self:
        return self._index([field.name for field in fields(self) if field.name != "bank"], rows)

    def nearest(self, k: int) -> Self:
        """What a search for only k neighbors would have found."""
        return self._index(_BY_NEIGHBOR, np.s_[:, :k])

    def without(self, places: Collection[int]) -> Self:
        """Without the neighbors in these places. No others take their seats."""
        kept = [place for place in range(self.ids.shape[1]) if place not in places]
        return self._index(_BY_NEIGHBOR, np.s_[:, kept])

    def with_equal_ages(self) -> Self:
        """Every neighbor of a query is as old as its median neighbor."""
        if self.ages is None or not self.ages.numel():
            return self
        median = self.ages.where(self.ids >= 0, torch.nan).nanmedian(1, keepdim=True).values
        return replace(self, ages=median.nan_to_num().expand_as(self.ages))

    def _index(self, names: list[str], index: Any) -> Self:
        present = {name: value for name in names if (value := getattr(self, name)) is not None}
        return replace(self, **{name: value[index] for name, value in present.items()})


@dataclass(frozen=True, kw_only=True)
class ClickEvidence(Evidence):
    """For models that read the clicks themselves when they score."""

    prefixes: Prefixes

    @classmethod
    def alone(cls, prefixes: Prefixes) -> Self:
        nobody = torch.zeros(len(prefixes), 0)
        return cls(nobody.long(), nobody, prefixes=prefixes)


class Shortlist(NamedTuple):
    """Some items with their final scores. No other item scores above the `ceiling`."""

    items: Tensor  # [queries, any] -1 past the last
    scores: Tensor  # [queries, any]
    ceiling: Tensor  # [queries, 1]


@dataclass(frozen=True)
class Prediction:
    score_rows: Callable[[slice | Tensor], Tensor]  # [rows, items] for some of the queries.
    trace: Callable[[int], Trace]  # Reads one query's trace off the same computation.
    shortlist: Shortlist | None = None  # Spares most ranks a product with the whole catalog.
    floor: float = -np.inf  # The model recommends only what scores above this.

    @cached_once
    def scores(self) -> Tensor:
        """[queries, items]"""
        return self.score_rows(slice(None))


class Recommender(nn.Module, ABC, Generic[ConfigT]):
    """A model over items numbered from 0. Scoring never changes it."""

    sessions: Sessions
    """Where neighbors come from. Set by `indexed`."""

    def __init__(self, config: ConfigT, item_count: int, timed: bool) -> None:
        super().__init__()
        self.config = config
        self.item_count = item_count
        self.timed = timed

    def indexed(self, sessions: Sessions, since: float = np.inf) -> Self:
        """A model with the same weights, ready to score, whose neighbors are these sessions.

        It is quickest for queries from the time `since` on; by default, after the log's end.
        """
        twin = copy.copy(self)
        twin.sessions = sessions
        with torch.no_grad():
            twin.eval()._build_index(since)
        return twin

    def renumbered(self, old_numbers: Ints) -> Self:
        """The same model over another catalog. An old number of `item_count` or more is new."""
        raise SessrecError(
            "This model can only recommend the items that it was trained on, so it cannot take "
            "new sessions. Train it again, or use intent-vote, sknn or stan."
        )

    @abstractmethod
    def _build_index(self, since: float) -> None:
        """Derive from the weights and `sessions` whatever all queries share."""

    @abstractmethod
    def retrieve(self, prefixes: Prefixes, settings: ConfigT) -> Evidence:
        """Encode any number of non-empty prefixes and find their neighbors."""

    @abstractmethod
    def score(self, evidence: Evidence) -> Prediction:
        """Score every item. Memory grows with queries times items, so pass a slice."""

    @torch.inference_mode()
    def predict(self, prefixes: Prefixes, settings: ConfigT | None = None) -> Prediction:
        return self.score(self.retrieve(prefixes, settings or self.config))
