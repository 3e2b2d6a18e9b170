"""A model's scores for a batch of queries."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from sessrec.data.arrays import Float32s, Ints
from sessrec.modeling.trace import Part, Trace
from sessrec.once import cached_once


class Shortlist(NamedTuple):
    """Some items with their final scores, and a bound on the scores of all others."""

    items: Tensor  # [queries, any] -1 past the last
    scores: Tensor  # [queries, any]
    upper_bound: Tensor  # [queries, 1]


@dataclass(frozen=True)
class Prediction:
    """Scores for every item, computed when they are asked for, and the trace behind them."""

    score_rows: Callable[[slice | Tensor], Tensor]  # [rows, items] for some of the queries.
    trace: Callable[[int], Trace]  # Reads one query's trace off the same computation.
    shortlist: Shortlist | None = None  # Spares most ranks a product with the whole catalog.
    threshold: float = -np.inf  # The model recommends only what scores above this.

    @cached_once
    def scores(self) -> Tensor:
        """[queries, items]"""
        return self.score_rows(slice(None))

    @classmethod
    def of_parts(cls, parts: Mapping[Part, Float32s]) -> Self:
        """The prediction whose scores are the sum of the `parts`, each [queries, items]."""
        first, *others = parts.values()

        def trace(row: int) -> Trace:
            return Trace(
                list(parts), lambda items: np.stack([own[row, items] for own in parts.values()], 1)
            )

        return cls(torch.from_numpy(sum(others, first)).__getitem__, trace)


def by_popularity(clicks: Ints, queries: int = 1) -> Prediction:
    """For so many `queries`, each item's share of all `clicks` [items]."""
    shares = (clicks / clicks.sum()).astype(np.float32)
    scores = shares[:, None].repeat(queries, 1).T
    return Prediction.of_parts({Part("popularity", reason="Popular"): scores})
