"""What a model retrieves for a batch of queries, before it scores any item."""

from collections.abc import Collection
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from sessrec.data.sessions import Prefixes

PER_NEIGHBOR = {"axes": "queries, neighbors"}
"""Marks a field whose second axis is the neighbors."""
SHARED = {"axes": ""}
"""Marks a field that all queries share. Any other has the queries as its first axis."""


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """Each query's neighbors. A model's subclass adds whatever else its `score` needs.

    Batching and what-ifs edit the evidence and score it again, so they work for every model.
    """

    ids: Tensor = field(metadata=PER_NEIGHBOR)  # Entries of the index, best first; -1 past the last
    similarity: Tensor = field(metadata=PER_NEIGHBOR)

    def __getitem__(self, rows: int | slice | Tensor) -> Self:
        """The evidence of some of the queries."""
        return self._select([own.name for own in fields(self) if own.metadata != SHARED], rows)

    def nearest(self, k: int) -> Self:
        """What a search for only `k` neighbors would have found."""
        return self._select_neighbors(slice(k))

    def without(self, places: Collection[int]) -> Self:
        """Without the neighbors in these `places`. No others replace them."""
        return self._select_neighbors([at for at in range(self.ids.shape[1]) if at not in places])

    def with_equal_ages(self) -> Self:
        """As if each query's neighbors were all equally old."""
        return self

    def intent_items(self) -> Tensor | None:
        """[queries, K] the best guesses from the clicks alone, if the model makes any."""
        return None

    def _select_neighbors(self, columns: slice | list[int]) -> Self:
        names = [own.name for own in fields(self) if own.metadata == PER_NEIGHBOR]
        return self._select(names, np.s_[:, columns])

    def _select(self, names: list[str], index: Any) -> Self:
        return replace(self, **{name: getattr(self, name)[index] for name in names})


def no_neighbors(queries: int, device: torch.device | None = None) -> dict[str, Any]:
    """The fields of `Evidence` on this `device`, for so many `queries` that retrieve nothing."""
    empty = torch.zeros(queries, 0, device=device)
    return {"ids": empty.long(), "similarity": empty}


@dataclass(frozen=True, kw_only=True)
class ClickEvidence(Evidence):
    """For models that read the clicks themselves when they score."""

    prefixes: Prefixes


@dataclass(frozen=True, kw_only=True)
class EncodedEvidence(Evidence):
    """For models with an encoder."""

    features: Tensor  # [queries, features, dim]


@dataclass(frozen=True, kw_only=True)
class AgedEvidence(Evidence):
    """For models that weight neighbors by their age."""

    ages: Tensor = field(metadata=PER_NEIGHBOR)  # In seconds.

    def with_equal_ages(self) -> Self:
        """Every neighbor of a query is as old as its median neighbor."""
        if not self.ages.numel():
            return self
        median = self.ages.where(self.ids >= 0, torch.nan).nanmedian(1, keepdim=True).values
        return replace(self, ages=median.nan_to_num().expand_as(self.ages))


@dataclass(frozen=True, kw_only=True)
class IntentEvidence(Evidence):
    """For models that first guess at the next item, and retrieve by those guesses."""

    intent: Tensor  # [queries, K] items
    intent_scores: Tensor  # [queries, K]

    def intent_items(self) -> Tensor:
        return self.intent
